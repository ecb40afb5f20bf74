// Group norm of float tensors.

#include <ATen/native/group_norm.h>

#include "runtime/fast/norms.h"

namespace ptmobile::fast {
namespace {

bool GroupNorm(const at::Tensor& tensor, const at::Tensor& gamma, const at::Tensor& beta,
               int64_t batch, int64_t channels, int64_t pixels, int64_t groups, double epsilon,
               at::Tensor& output, at::Tensor& mean, at::Tensor& scale) {
  if (!Report(JudgeNorm(tensor, gamma, beta, output))) return false;
  const at::Tensor input = Readable(tensor);
  const size_t width = channels / groups, length = width * pixels;
  const float* const inputs = input.const_data_ptr<float>();
  const float *const weights = DataOrNull(gamma), *const biases = DataOrNull(beta);
  float* const outputs = output.mutable_data_ptr<float>();
  float *const means = mean.mutable_data_ptr<float>(), *const scales =
                                                           scale.mutable_data_ptr<float>();
  ForRanges(batch * groups, length * kNormCost, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      float* out = outputs + row * length;
      Moments moments;
      Centre(1, length, inputs + row * length, out, epsilon, &moments);
      for (size_t channel = row % groups * width, i = 0; i < width; ++i, ++channel, out += pixels) {
        const float weight = weights == nullptr ? 1 : weights[channel];
        Multiply::Run(pixels, out, moments.scale * weight, out);
        if (biases != nullptr) Add::Run(pixels, out, biases[channel], out);
      }
      means[row] = moments.mean;
      scales[row] = moments.scale;
    }
  });
  return true;
}

PT_BEFORE_STUB(GroupNormKernel, GroupNorm);

}  // namespace
}  // namespace ptmobile::fast
