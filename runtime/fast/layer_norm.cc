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
    const size_t step = RowsTogether(length);
    Moments moments[kMostRowsTogether];
    for (size_t first = begin; first < end; first += step) {
      const size_t count = std::min(step, end - first);
      const auto out = [&](size_t i) { return outputs + (first + i) * length; };
      Centre(count, length, inputs + first * length, out(0), epsilon, moments);
      for (size_t i = 0; i < count; ++i) {
        Multiply::Run(length, out(i), moments[i].scale, out(i));
        if (means != nullptr) means[first + i] = moments[i].mean;
        if (scales != nullptr) scales[first + i] = moments[i].scale;
      }
      for (size_t i = 0; weights != nullptr && i < count; ++i) {
        Multiply::Run(length, out(i), weights, out(i));
      }
      for (size_t i = 0; biases != nullptr && i < count; ++i) {
        Add::Run(length, out(i), biases, out(i));
      }
    }
  });
  return true;
}

PT_BEFORE_STUB(LayerNormKernel, LayerNorm);

}  // namespace
}  // namespace ptmobile::fast
