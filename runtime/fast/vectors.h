// XNNPACK's microkernels for rows of floats. A count is never 0, and an output may be an input.
// They may read a few bytes past the end of an input.
#pragma once

#include <cmath>
#include <cstring>

#include "runtime/fast/support.h"

namespace ptmobile::fast {

template <auto init>
struct Arithmetic {
  static void Run(size_t count, const float* a, const float* b, float* out) {
    Config<init>().op_ukernel(count * sizeof(float), a, b, out, nullptr);
  }
  static void Run(size_t count, const float* a, float b, float* out) {
    Config<init>().opc_ukernel(count * sizeof(float), a, &b, out, nullptr);
  }
  static void Run(size_t count, float a, const float* b, float* out) {
    Config<init>().ropc_ukernel(count * sizeof(float), b, &a, out, nullptr);
  }
};

using Add = Arithmetic<xnn_init_f32_vadd_config>;
using Divide = Arithmetic<xnn_init_f32_vdiv_config>;
using Multiply = Arithmetic<xnn_init_f32_vmul_config>;
using Subtract = Arithmetic<xnn_init_f32_vsub_config>;

template <auto init>
void Unary(size_t count, const float* in, float* out, const xnn_unary_uparams& params = {}) {
  Config<init>().ukernel(count * sizeof(float), in, out, &params);
}

// Whether no element is NaN, or larger in size than `limit`.
inline bool AllWithin(size_t count, const float* in, float limit) {
  int32_t beyond = 0;
  for (size_t i = 0; i < count; ++i) {
    beyond |= c10::bit_cast<int32_t>(limit) - (c10::bit_cast<int32_t>(in[i]) & INT32_MAX);
  }
  return beyond >= 0;
}

// Runs `vector`, which is right up to `limit`, and gives the other elements to `scalar`.
template <class Vector, class Scalar>
void UpTo(float limit, size_t count, const float* in, float* out, Vector vector, Scalar scalar) {
  if (AllWithin(count, in, limit)) return vector(count, in, out);
  const Scratch<float> copy(count);
  std::copy_n(in, count, copy.get());
  vector(count, copy.get(), out);
  for (size_t i = 0; i < count; ++i) {
    if (!(std::abs(copy.get()[i]) <= limit)) out[i] = scalar(copy.get()[i]);
  }
}

inline void Sigmoid(size_t count, const float* in, float* out) {
  Unary<xnn_init_f32_sigmoid_config>(count, in, out);
}

inline void Tanh(size_t count, const float* in, float* out) {
  UpTo(
      kInfinity, count, in, out, [](auto... row) { Unary<xnn_init_f32_tanh_config>(row...); },
      [](float nan) { return nan; });
}

inline float Sum(size_t count, const float* in) {
  // In pieces, so that the rounding error of a long row stays small.
  constexpr size_t kPiece = 4096;
  const xnn_f32_scaleminmax_params params = {{1, -kInfinity, kInfinity}};
  double total = 0;
  for (size_t at = 0; at < count; at += kPiece) {
    float sum = 0;
    const size_t bytes = std::min(kPiece, count - at) * sizeof(float);
    Config<xnn_init_f32_rsum_config>().ukernel(bytes, in + at, &sum, &params);
    total += sum;
  }
  return static_cast<float>(total);
}

// It may pass over NaN.
inline float Largest(size_t count, const float* in) {
  float largest = -kInfinity;
  Config<xnn_init_f32_rmax_config>().ukernel(count * sizeof(float), in, &largest, nullptr);
  return largest;
}

// Writes exp(x - largest) for each x, and gives their sum.
inline float ExpBelow(float largest, size_t count, const float* in, float* out) {
  float sum = 0;
  Config<xnn_init_f32_raddstoreexpminusmax_config>().ukernel(count * sizeof(float), in, &largest,
                                                             out, &sum, nullptr);
  return sum;
}

}  // namespace ptmobile::fast
