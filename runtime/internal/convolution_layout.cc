// Gives a plain 2D convolution's result the layout that it has in eager PyTorch. PyTorch's mobile
// code makes it contiguous even for a channels-last input, and a `view` of it can then fail.

#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace ptmobile::internal {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;

void Convolve(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  const auto is_channels_last = [&](size_t index) {
    const at::Tensor& tensor = arguments[index].toTensor();
    return tensor.defined() && tensor.suggest_memory_format() == kChannelsLast;
  };
  const bool converts = is_channels_last(0) || is_channels_last(1);  // The input, or the weight.
  const c10::DispatchKeySet later(c10::DispatchKeySet::FULL_AFTER, c10::DispatchKey::BackendSelect);
  op.redispatchBoxed(keys & later, stack);
  if (converts) stack->back() = stack->back().toTensor().contiguous(kChannelsLast);
}

TORCH_LIBRARY_IMPL(aten, BackendSelect, m) {
  m.impl("aten::_convolution", torch::CppFunction::makeFromBoxedFunction<&Convolve>());
}

}  // namespace
}  // namespace ptmobile::internal
