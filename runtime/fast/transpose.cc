// Copies that change a float tensor's layout, as `contiguous` does after `permute`.

#include <ATen/TensorIterator.h>
#include <ATen/native/Copy.h>

#include "runtime/fast/support.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 12;
constexpr int64_t kSmallest = 64;  // Fewer elements are not worth setting up.

// The iterator has joined dimensions where it can, and put first the one along which the output's
// elements are neighbours. This takes the copies where the input's are neighbours along another.
bool Transpose(at::TensorIterator& iter, bool /*non_blocking*/) {
  if (iter.ndim() < 2 || iter.numel() < kSmallest) return false;
  const at::IntArrayRef sizes = iter.shape(), to = iter.strides(0), from = iter.strides(1);
  const auto across = std::find(from.begin(), from.end(), sizeof(float)) - from.begin();
  if (iter.dtype(0) != at::kFloat || iter.dtype(1) != at::kFloat || to[0] != sizeof(float) ||
      across == 0 || across == iter.ndim() || iter.tensor_base(0).is_neg() ||
      iter.tensor_base(1).is_neg()) {
    return false;
  }
  if (!HasSpareBytes(iter.tensor_base(1))) return Decline(Outcome::kMemory);

  const xnn_transpose_subconfig& kernel = Config<xnn_init_transpose_config>().x32;
  const size_t height = sizes[0], width = sizes[across];
  // A narrow block is that much longer.
  const size_t area = kernel.tile_size * kernel.tile_size;
  const size_t tile_width = std::min(width, area / std::min(height, kernel.tile_size));
  const size_t tile_height = std::min(height, area / std::min(width, kernel.tile_size));
  const size_t rows = DivideUp(height, tile_height), columns = DivideUp(width, tile_width);
  const size_t tiles = iter.numel() / (height * width) * rows * columns;
  ForRanges(tiles, tile_height * tile_width * kCost, [&](size_t begin, size_t end) {
    for (size_t tile = begin; tile < end; ++tile) {
      const size_t x = tile % columns * tile_width, y = tile / columns % rows * tile_height;
      auto* in = static_cast<const char*>(iter.data_ptr(1)) + y * from[0] + x * sizeof(float);
      auto* out = static_cast<char*>(iter.data_ptr(0)) + x * to[across] + y * sizeof(float);
      size_t plane = tile / columns / rows;
      for (int dim = 1; plane != 0; ++dim) {
        if (dim == across) continue;
        in += plane % sizes[dim] * from[dim];
        out += plane % sizes[dim] * to[dim];
        plane /= sizes[dim];
      }
      kernel.const_size_ukernel(in, out, from[0], to[across], std::min(tile_width, width - x),
                                std::min(tile_height, height - y));
    }
  });
  return Report(Outcome::kFast);
}

const bool installed = BeforeStub<decltype(at::native::copy_stub), Transpose>::Install();

}  // namespace
}  // namespace ptmobile::fast
