#include "runtime/internal/convolution_chains.h"

#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/internal/hooks.h"

namespace ptmobile::internal {
namespace {

using torch::jit::Instruction;
using torch::jit::OpCode;
using torch::jit::mobile::Code;
using torch::jit::mobile::Stack;

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;

constexpr const char* kConvolutions[] = {"prepacked::conv2d_clamp_run",
                                         "prepacked::conv2d_transpose_clamp_run"};
// Each takes one argument, and gives a result in its layout. Their in-place forms count too.
constexpr const char* kActivations[] = {"aten::hardsigmoid", "aten::hardswish", "aten::mish",
                                        "aten::relu",        "aten::relu6",     "aten::sigmoid",
                                        "aten::silu",        "aten::tanh"};

struct Step {
  std::function<void(Stack&)> run;
  bool takes_weights;
};

bool WouldBeCopied(const c10::IValue& input) {
  if (!input.isTensor()) return false;
  const at::Tensor& tensor = input.toTensor();
  return tensor.dim() == 4 && tensor.scalar_type() == at::kFloat &&
         !tensor.unsafeGetTensorImpl()->has_named_tensor_meta() &&
         !tensor.is_contiguous(kChannelsLast) && tensor.suggest_memory_format() != kChannelsLast;
}

// As a convolution does it: with the allocator that pads for XNNPACK, and no operator but `copy_`.
at::Tensor ToChannelsLast(const at::Tensor& tensor) {
  c10::Storage storage(c10::Storage::use_byte_size_t(), tensor.nbytes(),
                       c10::GetDefaultMobileCPUAllocator(), /*resizable=*/true);
  auto copy = c10::make_intrusive<c10::TensorImpl>(std::move(storage), c10::DispatchKey::CPU,
                                                   tensor.dtype());
  copy->set_sizes_contiguous(tensor.sizes());
  copy->empty_tensor_restride(kChannelsLast);
  return at::Tensor(std::move(copy)).copy_(tensor);
}

// The stack ends with the chain's input, and then the weights of each convolution.
void RunChain(const std::vector<Step>& steps, size_t convolutions, Stack& stack) {
  TORCH_CHECK(stack.size() > convolutions, "a convolution lacks its arguments");
  const auto input = stack.end() - convolutions - 1;
  auto weights = input + 1;
  Stack own;
  own.push_back(std::move(*input));
  bool held = false;  // The value is channels-last, where it would have been contiguous.
  for (const Step& step : steps) {
    if (step.takes_weights) {
      if (!held && WouldBeCopied(own[0])) {
        own[0] = ToChannelsLast(own[0].toTensor());
        held = true;
      }
      own.push_back(std::move(*weights++));
    }
    step.run(own);
    // A tensor of one channel or one pixel has both layouts, and would have gone on as it is.
    held = held && !own.at(0).toTensor().is_contiguous();
  }
  *input = held ? own[0].toTensor().contiguous() : std::move(own[0]);
  stack.resize(stack.size() - convolutions);
}

class Joiner {
 public:
  explicit Joiner(Code& code) : code_(code), jumped_to_(code.instructions_.size()) {
    for (size_t at = 0; at < jumped_to_.size(); ++at) {
      const Instruction& jump = code.instructions_[at];
      const bool jumps = jump.op == OpCode::JF || jump.op == OpCode::JMP || jump.op == OpCode::LOOP;
      if (jumps && at + jump.X < jumped_to_.size()) jumped_to_[at + jump.X] = true;
    }
  }

  void JoinAll() {
    for (size_t first = 0; first < jumped_to_.size(); ++first) {
      if (!Calls(first, kConvolutions)) continue;
      size_t last = first;
      while (const size_t next = NextConvolution(last)) last = next;
      if (last != first) Join(first, last);
      first = last;
    }
  }

 private:
  template <typename Names>
  bool Calls(size_t at, const Names& names) const {
    if (at >= jumped_to_.size()) return false;
    const Instruction& call = code_.instructions_[at];
    const size_t index = call.X;
    if (call.op != OpCode::OP || index >= code_.op_names_.size()) return false;
    const c10::OperatorName& op = code_.op_names_[index];
    std::string_view name = op.name;
    if (!name.empty() && name.back() == '_') name.remove_suffix(1);
    return op.overload_name.empty() &&
           std::find(std::begin(names), std::end(names), name) != std::end(names);
  }

  // The convolution that takes this one's result from the stack, and no other value; or 0.
  size_t NextConvolution(size_t from) const {
    size_t at = from + 1;
    while (Calls(at, kActivations)) ++at;
    if (!Calls(at + 1, kConvolutions) || code_.instructions_[at].op != OpCode::LOADC) return 0;
    for (size_t between = from + 1; between <= at + 1; ++between) {
      if (jumped_to_[between]) return 0;
    }
    return at + 1;
  }

  // The last call runs the chain, and the others leave their arguments for it.
  void Join(size_t first, size_t last) {
    std::vector<Step> steps;
    size_t convolutions = 0;
    for (size_t at = first; at <= last; ++at) {
      if (code_.instructions_[at].op != OpCode::OP) continue;
      steps.push_back({code_.operators_.at(code_.instructions_[at].X), Calls(at, kConvolutions)});
      convolutions += steps.back().takes_weights;
      if (at != last) Replace(at, [](Stack&) {});
    }
    Replace(last, [steps, convolutions](Stack& stack) { RunChain(steps, convolutions, stack); });
  }

  // The instruction keeps its operator's name, for PyTorch's profiler and messages.
  void Replace(size_t at, std::function<void(Stack&)> run) {
    int32_t& index = code_.instructions_[at].X;
    code_.op_names_.push_back(c10::OperatorName(code_.op_names_[index]));
    code_.operator_input_sizes_.push_back(int{code_.operator_input_sizes_.at(index)});
    code_.operators_.push_back(std::move(run));
    index = static_cast<int32_t>(code_.operators_.size() - 1);
  }

  Code& code_;
  std::vector<bool> jumped_to_;
};

}  // namespace

void JoinConvolutions(torch::jit::mobile::Function& function) {
  // A trace must also serve PyTorch's own loader, which makes every copy.
  if (listener == nullptr && function.initialize_operators(/*should_check_operators=*/false)) {
    Joiner(function.get_code()).JoinAll();
  }
}

}  // namespace ptmobile::internal
