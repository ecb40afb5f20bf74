// What layer norm and group norm share. PyTorch's headers for the two cannot be in one file.
#pragma once

#include "runtime/fast/elementwise.h"
#include "runtime/fast/vectors.h"

namespace ptmobile::fast {

constexpr int kNormCost = 24;

struct Moments {
  float mean;
  float scale;  // One over the standard deviation.
};

// Writes each element less the mean.
inline Moments Centre(size_t count, const float* in, float* out, double epsilon) {
  const float mean = Sum(count, in) / static_cast<float>(count);
  double squares = 0;
  Row row;
  for (size_t at = 0; at < count; at += kRow) {
    const size_t length = std::min(kRow, count - at);
    Subtract::Run(length, in + at, mean, out + at);
    Multiply::Run(length, out + at, out + at, row.get());
    squares += Sum(length, row.get());
  }
  const auto variance = static_cast<float>(squares / static_cast<double>(count) + epsilon);
  return {mean, 1 / std::sqrt(variance)};
}

inline bool IsFloatOrAbsent(const at::Tensor& tensor) {
  return !tensor.defined() || tensor.scalar_type() == at::kFloat;
}

inline at::Tensor ReadableOrAbsent(const at::Tensor& tensor) {
  return tensor.defined() ? Readable(tensor) : tensor;
}

inline const float* DataOrNull(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr;
}

inline Outcome JudgeNorm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                         const at::Tensor& output) {
  if (!IsFloatOrAbsent(input) || !IsFloatOrAbsent(weight) || !IsFloatOrAbsent(bias)) {
    return Outcome::kDtype;
  }
  if (input.numel() == 0) return Outcome::kArguments;
  if (!input.is_contiguous() || !output.is_contiguous()) return Outcome::kLayout;
  return HasSpareBytes(output) ? Outcome::kFast : Outcome::kMemory;
}

}  // namespace ptmobile::fast
