// Slides the packed weights of a convolution over channels-last images, in float or in int8.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/fast/blocks.h"

namespace ptmobile::fast {

using Pair = std::array<int64_t, 2>;  // Down, then across.

// One value stands for both.
inline Pair PairOf(at::IntArrayRef values) {
  TORCH_CHECK(values.size() == 1 || values.size() == 2, "expected one or two values: ", values);
  return {values.front(), values.back()};
}

struct Geometry {
  int64_t inputs, outputs, groups;  // In channels.
  Pair kernel, stride, padding, dilation;
  bool transposed = false;
  Pair output_padding = {0, 0};

  bool IsValid() const;
  bool IsDepthwise() const {
    return groups > 1 && groups == inputs && inputs == outputs && !transposed;
  }
  // The shape of the result, or nothing if the layer cannot take a batch of this shape.
  std::optional<std::array<int64_t, 4>> ResultOf(at::IntArrayRef sizes) const;
};

// Finds pixels in a batch of images.
struct Pixels {
  const char* data;
  Pair size;
  size_t bytes;  // Of one pixel.

  bool Has(int64_t y, int64_t x) const {
    const auto within = [](uint64_t at, uint64_t count) { return at < count; };
    return within(y, size[0]) && within(x, size[1]);
  }
  // It may be before the first pixel, and then wraps around.
  size_t Offset(int64_t image, int64_t y, int64_t x) const {
    return ((image * size[0] + y) * size[1] + x) * bytes;
  }
};

// Writes where each tap reads, from one place in an image, to every `step`th entry of a table.
void FindTaps(Pixels in, int64_t image, Pair place, c10::ArrayRef<Pair> taps, const void* outside,
              const void** table, size_t step);

// Weights in the order of output channels, taps, and the input channels of a group.
struct Weights {
  const void* data;
  size_t first_output, outputs, taps, depth;
  bool with_bias;
};

// What differs between float and int8.
class Arithmetics {
 public:
  virtual void PackColumns(const Weights& weights, void* out) const = 0;
  virtual void PackDepthwise(const Weights& weights, const xnn_dwconv_config& kernel,
                             void* out) const = 0;

  const xnn_gemm_config* gemm;
  c10::ArrayRef<xnn_dwconv_config> depthwise;  // By rising number of taps.
  size_t element_bytes;
  size_t extra_bytes;  // What is packed for each output channel beside its weights.
};

class Filter {
 public:
  // `weight` has PyTorch's shape, for a convolution or a linear layer. In int8, a depthwise one
  // must fit a microkernel.
  Filter(const Geometry& geometry, const at::Tensor& weight, const Arithmetics& arithmetics);

  struct Images {
    size_t count;
    const void* in;  // With spare bytes.
    Pair in_size;
    void* out;
    Pair out_size;
    const void* params;  // The microkernels'.
    int8_t zero = 0;     // Each byte of an element of the padding.
  };

  void Run(Images images) const;

  // The microkernel of a depthwise filter.
  const xnn_dwconv_config& depthwise() const { return *passes_[0].depthwise; }

 private:
  // The weights for some taps. A transposed convolution has a pass for each place in its stride,
  // and a large depthwise one a pass for each share of its taps.
  struct Pass {
    Pair first = {0, 0};     // The first output pixel.
    std::vector<Pair> taps;  // Where each reads, from an output pixel's place in the input.
    size_t depth = 0;        // The elements that a tap reads.
    size_t column_bytes = 0;
    const xnn_dwconv_config* depthwise = nullptr;
    c10::DataPtr packed;
  };

  void AddPass(Pair first, const at::Tensor& weight, const Arithmetics& arithmetics);
  void AddDepthwisePasses(const at::Tensor& weight, const Arithmetics& arithmetics);
  void RunPass(const Pass& pass, const Images& images, const void* zeros) const;
  void RunDepthwise(const Images& images, const void* zeros) const;

  Geometry geometry_;
  int64_t margin_ = 0;  // Padding at each side that is written into a copy of the image.
  const xnn_gemm_config& gemm_;
  size_t element_bytes_;
  std::vector<Pass> passes_;
};

}  // namespace ptmobile::fast
