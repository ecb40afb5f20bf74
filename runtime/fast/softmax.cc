// Softmax and its logarithm, over the last dimension of a float tensor.

#include <ATen/native/cpu/SoftmaxKernel.h>

#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 32;

template <bool logarithm>
bool Softmax(const at::Tensor& result, const at::Tensor& tensor) {
  if (tensor.scalar_type() != at::kFloat) return Decline(Outcome::kDtype);
  if (tensor.numel() == 0 || tensor.dim() == 0) return Decline(Outcome::kArguments);
  if (!HasSpareBytes(result)) return Decline(Outcome::kMemory);
  const at::Tensor input = Readable(tensor);
  const size_t length = input.size(-1);
  const float* const inputs = input.const_data_ptr<float>();
  float* const outputs = result.mutable_data_ptr<float>();
  ForRanges(input.numel() / length, length * kCost, [&](size_t begin, size_t end) {
    const Scratch<float> unused(logarithm ? length : 0);
    for (size_t row = begin; row < end; ++row) {
      const float* const in = inputs + row * length;
      float* const out = outputs + row * length;
      const float largest = Largest(length, in);
      const float sum = ExpBelow(largest, length, in, logarithm ? unused.get() : out);
      if constexpr (logarithm) {
        // In two steps, since a large maximum would swallow the logarithm.
        Subtract::Run(length, in, largest, out);
        Subtract::Run(length, out, std::log(sum), out);
      } else {
        Multiply::Run(length, out, 1 / sum, out);
      }
    }
  });
  return Report(Outcome::kFast);
}

PT_BEFORE_STUB(log_softmax_lastdim_kernel, Softmax<true>);
PT_BEFORE_STUB(softmax_lastdim_kernel, Softmax<false>);

}  // namespace
}  // namespace ptmobile::fast
