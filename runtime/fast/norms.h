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

// Each step of a norm waits for the one before, so short rows take each step together.
constexpr size_t kMostRowsTogether = 16;

inline size_t RowsTogether(size_t length) {
  return std::clamp<size_t>(kRow / length, 1, kMostRowsTogether);
}

// Writes each element less the mean of its row. There are at most RowsTogether(length) rows.
inline void Centre(size_t rows, size_t length, const float* in, float* out, double epsilon,
                   Moments* moments) {
  for (size_t i = 0; i < rows; ++i) {
    moments[i].mean = Sum(length, in + i * length) / static_cast<float>(length);
  }
  double sums[kMostRowsTogether] = {};
  Row squares;
  for (size_t at = 0; at < length; at += kRow) {  // Several rows are one piece.
    const size_t piece = std::min(kRow, length - at);
    for (size_t i = 0; i < rows; ++i) {
      Subtract::Run(piece, in + at + i * piece, moments[i].mean, out + at + i * piece);
    }
    Multiply::Run(rows * piece, out + at, out + at, squares.get());
    for (size_t i = 0; i < rows; ++i) sums[i] += Sum(piece, squares.get() + i * piece);
  }
  for (size_t i = 0; i < rows; ++i) {
    const auto variance = static_cast<float>(sums[i] / static_cast<double>(length) + epsilon);
    moments[i].scale = 1 / std::sqrt(variance);
  }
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
