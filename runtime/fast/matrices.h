// Products of float matrices, on XNNPACK's microkernels.
#pragma once

#include "runtime/fast/blocks.h"

namespace ptmobile::fast {

struct Matrix {
  const float* data;
  size_t rows, columns;
  size_t row_stride, column_stride;  // In elements.

  // The right-hand side of a linear layer, from its weight.
  static Matrix OfWeight(const at::Tensor& weight) {
    const auto size = [&](int dim) { return static_cast<size_t>(weight.size(dim)); };
    const auto stride = [&](int dim) { return static_cast<size_t>(weight.stride(dim)); };
    return {weight.const_data_ptr<float>(), size(1), size(0), stride(1), stride(0)};
  }
};

struct Bounds {
  float least = -kInfinity, most = kInfinity;
};

// The right-hand side of a product and its bias, as the microkernels read them. No size is 0.
class PackedMatrix {
 public:
  enum Lifetime { kWithinCall, kLasting };

  // `bias` may be null.
  PackedMatrix(const Matrix& matrix, const float* bias, Lifetime lifetime);

  size_t depth() const { return depth_; }
  size_t columns() const { return columns_; }

  // Multiplies rows that have spare bytes after them. Strides are in elements.
  void Multiply(size_t rows, const float* in, size_t in_stride, float* out, size_t out_stride,
                Bounds bounds = {}, bool backwards = false) const;

  // The same for a part of the result, on this thread.
  void MultiplyBlock(const Block& block, const float* in, size_t in_stride, float* out,
                     size_t out_stride, Bounds bounds = {}) const;

 private:
  size_t depth_, columns_, column_bytes_;
  c10::DataPtr packed_;
};

// Writes alpha (a b + bias) + beta out, and does not read `out` if beta is 0. No size is 0.
void MultiplyMatrices(const Matrix& a, const Matrix& b, const float* bias, float* out,
                      size_t out_stride, float alpha = 1, float beta = 0);

}  // namespace ptmobile::fast
