// Max pooling of float images. It stands in for PyTorch's use of XNNPACK.

#include <ATen/native/Pool.h>

#include "runtime/fast/filter.h"
#include "runtime/fast/prepacked.h"

namespace ptmobile::fast {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;
constexpr int64_t kMostTaps = 1 << 12;

struct Window {
  Pair kernel, padding, stride, dilation, result;
};

// Nothing, if PyTorch's own kernel should run the layer, or refuse it.
std::optional<Window> WindowOf(const at::Tensor& input, at::IntArrayRef kernel,
                               at::IntArrayRef padding, at::IntArrayRef stride,
                               at::IntArrayRef dilation, bool ceil_mode) {
  if (stride.empty()) stride = kernel;
  for (const at::IntArrayRef values : {kernel, padding, stride, dilation}) {
    if (values.empty() || values.size() > 2) return std::nullopt;
  }
  if (input.dim() != 4 || input.numel() == 0) return std::nullopt;
  Window w = {PairOf(kernel), PairOf(padding), PairOf(stride), PairOf(dilation), {}};
  if (!Geometry{1, 1, 1, w.kernel, w.stride, w.padding, w.dilation}.IsValid()) return std::nullopt;
  for (int dim : {0, 1}) {
    if (w.kernel[dim] > kMostTaps || w.padding[dim] > w.kernel[dim] / 2) return std::nullopt;
    w.result[dim] =
        at::native::pooling_output_shape(input.size(dim + 2), w.kernel[dim], w.padding[dim],
                                         w.stride[dim], w.dilation[dim], ceil_mode);
    if (w.result[dim] < 1) return std::nullopt;
  }
  return w.kernel[0] * w.kernel[1] <= kMostTaps ? std::optional(w) : std::nullopt;
}

at::Tensor MaxPool(const at::Tensor& tensor, const Window& w) {
  const at::Tensor input = Readable(tensor, kChannelsLast);
  const int64_t channels = input.size(1);
  at::Tensor output =
      Empty({input.size(0), channels, w.result[0], w.result[1]}, at::kFloat, kChannelsLast);
  const Pixels in = {static_cast<const char*>(input.const_data_ptr()),
                     {input.size(2), input.size(3)},
                     static_cast<size_t>(channels) * sizeof(float)};
  float* const out = output.mutable_data_ptr<float>();
  const Scratch<float> outside(channels);
  std::fill_n(outside.get(), channels, -kInfinity);
  std::vector<Pair> offsets;
  for (int64_t y = 0; y < w.kernel[0]; ++y) {
    for (int64_t x = 0; x < w.kernel[1]; ++x) {
      offsets.push_back({y * w.dilation[0] - w.padding[0], x * w.dilation[1] - w.padding[1]});
    }
  }

  // The microkernel takes whole passes of pointers for each pixel, and ignores those left over.
  const xnn_maxpool_config& config = Config<xnn_init_f32_maxpool_config>();
  const size_t taps = offsets.size(), first = config.first_pass_tile_size;
  const size_t pointers =
      first + RoundUp(std::max(taps, first) - first, config.remainder_pass_tile_size);
  const xnn_f32_minmax_params params = {{-kInfinity, kInfinity}};
  constexpr int64_t kStrip = 32;
  const uint64_t cost = 4 * w.result[1] * channels * taps;
  ForRanges(input.size(0) * w.result[0], cost, [&](int64_t begin, int64_t end) {
    const Scratch<const void*> table(kStrip * pointers);
    std::fill_n(table.get(), kStrip * pointers, outside.get());
    for (int64_t row = begin; row < end; ++row) {
      const int64_t image = row / w.result[0], top = row % w.result[0] * w.stride[0];
      for (int64_t left = 0; left < w.result[1]; left += kStrip) {
        const int64_t count = std::min(kStrip, w.result[1] - left);
        for (int64_t i = 0; i < count; ++i) {
          FindTaps(in, image, {top, (left + i) * w.stride[1]}, offsets, outside.get(),
                   table.get() + i * pointers, 1);
        }
        config.ukernel(count, taps, channels, table.get(), 0,
                       out + (row * w.result[1] + left) * channels, 0, 0, &params);
      }
    }
  });
  if (tensor.suggest_memory_format() == kChannelsLast) return output;
  return Empty(output.sizes()).copy_(output);
}

}  // namespace
}  // namespace ptmobile::fast

namespace at::native::xnnpack {

namespace fast = ptmobile::fast;

bool use_max_pool2d(const Tensor& input, IntArrayRef kernel, IntArrayRef padding,
                    IntArrayRef stride, IntArrayRef dilation, bool ceil_mode, float, float) {
  if (!fast::IsPlainFloat(input)) return fast::Decline(fast::Outcome::kDtype);
  const bool fits = !fast::NeedsGradient(input) &&
                    fast::WindowOf(input, kernel, padding, stride, dilation, ceil_mode);
  return fast::Report(fits ? fast::Outcome::kFast : fast::Outcome::kArguments);
}

// No caller gives bounds.
Tensor max_pool2d(const Tensor& input, IntArrayRef kernel, IntArrayRef padding, IntArrayRef stride,
                  IntArrayRef dilation, bool ceil_mode, float, float) {
  return fast::MaxPool(input,
                       fast::WindowOf(input, kernel, padding, stride, dilation, ceil_mode).value());
}

}  // namespace at::native::xnnpack
