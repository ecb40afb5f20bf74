// Reads a tensor's elements from its memory. Calls no ATen operator.
#pragma once

#include <ATen/core/TensorBody.h>

#include <complex>
#include <cstdint>
#include <vector>

namespace ptmobile::testing {

struct Element {
  std::complex<double> value;
  uint64_t bits = 0;  // An integer's exact value, in two's complement.
  double step = 0;    // The distance between neighbouring quantized values.
};

// Honours strides and the conjugate and negative bits, and dequantizes. Throws
// std::runtime_error for a layout or dtype that it cannot read.
class TensorReader {
 public:
  explicit TensorReader(const at::Tensor& tensor);

  // `position` counts elements in row-major order.
  Element At(int64_t position) const;
  std::vector<int64_t> Index(int64_t position) const;

 private:
  at::Tensor tensor_;
  // One of each for a quantized tensor, or one for each index along `axis_`.
  std::vector<double> scales_;
  std::vector<double> zero_points_;
  int64_t axis_ = -1;
};

}  // namespace ptmobile::testing
