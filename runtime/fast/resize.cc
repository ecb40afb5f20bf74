// Bilinear resizing of float images. Each row of the input is resized once, and each row of the
// result is a blend of two of those.

#include <ATen/native/UpSample.h>

#include <vector>

#include "runtime/fast/support.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 8;

// The two neighbours of a place in the result, and their shares.
struct Blend {
  int64_t first, second;
  float of_first, of_second;

  void Apply(size_t count, const float* a, const float* b, float* __restrict out) const {
    const float x = of_first, y = of_second;
    for (size_t i = 0; i < count; ++i) out[i] = x * a[i] + y * b[i];
  }
};

std::vector<Blend> Blends(int64_t from, int64_t to, bool corners, std::optional<double> scale) {
  const auto ratio = at::native::area_pixel_compute_scale<float>(from, to, corners, scale);
  std::vector<Blend> blends(to);
  for (int64_t i = 0; i < to; ++i) {
    Blend& b = blends[i];
    at::native::compute_source_index_and_lambda(b.first, b.second, b.of_first, b.of_second, ratio,
                                                i, from, to, corners);
  }
  return blends;
}

void ResizeRow(const std::vector<Blend>& across, size_t depth, const float* in, float* out) {
  if (depth == 1) {
    for (const Blend& b : across) *out++ = b.of_first * in[b.first] + b.of_second * in[b.second];
    return;
  }
  for (const Blend& b : across) {
    b.Apply(depth, in + b.first * depth, in + b.second * depth, out);
    out += depth;
  }
}

bool Resize(const at::Tensor& output, const at::Tensor& input, bool corners,
            std::optional<double> scale_down, std::optional<double> scale_across) {
  if (input.scalar_type() != at::kFloat || output.scalar_type() != at::kFloat) {
    return Decline(Outcome::kDtype);
  }
  if (output.numel() == 0) return Decline(Outcome::kArguments);
  const auto both = [&](c10::MemoryFormat format) {
    return input.is_contiguous(format) && output.is_contiguous(format);
  };
  const bool in_planes = both(c10::MemoryFormat::Contiguous);
  if (!in_planes && !both(c10::MemoryFormat::ChannelsLast)) return Decline(Outcome::kLayout);

  const std::vector<Blend> down = Blends(input.size(2), output.size(2), corners, scale_down);
  const std::vector<Blend> across = Blends(input.size(3), output.size(3), corners, scale_across);
  const size_t depth = in_planes ? 1 : input.size(1), length = across.size() * depth;
  const size_t in_height = input.size(2), in_length = input.size(3) * depth;
  const float* const in = input.const_data_ptr<float>();
  float* const out = output.mutable_data_ptr<float>();
  ForRanges(output.numel() / length, length * kCost, [&](size_t begin, size_t end) {
    // Two neighbouring rows differ in parity, so each has its own place.
    const Scratch<float> resized(2 * length);
    size_t present[2] = {SIZE_MAX, SIZE_MAX};
    const auto resized_row = [&](size_t row) {
      float* const place = resized.get() + row % 2 * length;
      if (std::exchange(present[row % 2], row) != row) {
        ResizeRow(across, depth, in + row * in_length, place);
      }
      return place;
    };
    for (size_t row = begin; row < end; ++row) {
      const Blend& blend = down[row % down.size()];
      const size_t top = row / down.size() * in_height;
      blend.Apply(length, resized_row(top + blend.first), resized_row(top + blend.second),
                  out + row * length);
    }
  });
  return Report(Outcome::kFast);
}

PT_BEFORE_STUB(upsample_bilinear2d_kernel, Resize);

}  // namespace
}  // namespace ptmobile::fast
