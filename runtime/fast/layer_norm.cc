// Layer norm of float tensors.

#include <ATen/native/layer_norm.h>

#include "runtime/fast/norms.h"

namespace ptmobile::fast {
namespace {

bool LayerNorm(const at::Tensor& tensor, const at::Tensor& gamma, const at::Tensor& beta,
               int64_t rows, int64_t length, double epsilon, at::Tensor* output, at::Tensor* mean,
               at::Tensor* scale) {
  if (!Report(JudgeNorm(tensor, gamma, beta, *output))) return false;
  const at::Tensor input = Readable(tensor);
  const at::Tensor weight = ReadableOrAbsent(gamma), bias = ReadableOrAbsent(beta);
  const float* const inputs = input.const_data_ptr<float>();
  const float *const weights = DataOrNull(weight), *const biases = DataOrNull(bias);
  float* const outputs = output->mutable_data_ptr<float>();
  float* const means = mean == nullptr ? nullptr : mean->mutable_data_ptr<float>();
  float* const scales = scale == nullptr ? nullptr : scale->mutable_data_ptr<float>();
  ForRanges(rows, length * kNormCost, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      float* const out = outputs + row * length;
      const Moments moments = Centre(length, inputs + row * length, out, epsilon);
      Multiply::Run(length, out, moments.scale, out);
      if (weights != nullptr) Multiply::Run(length, out, weights, out);
      if (biases != nullptr) Add::Run(length, out, biases, out);
      if (means != nullptr) means[row] = moments.mean;
      if (scales != nullptr) scales[row] = moments.scale;
    }
  });
  return true;
}

PT_BEFORE_STUB(LayerNormKernel, LayerNorm);

}  // namespace
}  // namespace ptmobile::fast
