#include "runtime/internal/cancellation.h"

#include <stdexcept>
#include <utility>

namespace ptmobile::internal {
namespace {

using torch::jit::Instruction;
using torch::jit::OpCode;
using torch::jit::Stack;
using torch::jit::mobile::Code;

thread_local const Cancellation* current = nullptr;

// Whether each turn of the loop from `head` to `end` is sure to call an operator.
bool CallsOperator(const Code& code, size_t head, size_t end) {
  for (size_t pc = head + 1; pc < end; ++pc) {
    const OpCode op = code.instructions_[pc].op;
    if (op == OpCode::OP || op == OpCode::OPN) return true;
    if (op == OpCode::JF || op == OpCode::JMP || op == OpCode::LOOP) return false;
  }
  return false;
}

// Sends the jump at `pc` by way of an operator that does nothing. The detour goes after the end of
// the code, so that no other jump moves.
void AddDetour(Code& code, size_t pc) {
  std::vector<Instruction>& instructions = code.instructions_;
  const int64_t detour = instructions.size(), head = static_cast<int64_t>(pc) + instructions[pc].X;
  instructions[pc].X = detour - pc;
  instructions.emplace_back(OpCode::OP, code.operators_.size(), 0);
  instructions.emplace_back(OpCode::JMP, head - (detour + 1), 0);
  if (!code.debug_handles_.empty()) code.debug_handles_.resize(instructions.size(), -1);
  code.op_names_.emplace_back("prim::Loop", "");
  code.operator_input_sizes_.push_back(0);
  code.operators_.emplace_back([](Stack&) {});
}

}  // namespace

CancellationScope::CancellationScope(const Cancellation* cancellation) : outer_(current) {
  if (cancellation != nullptr) current = cancellation;
}

CancellationScope::~CancellationScope() { current = outer_; }

void ThrowIfCancelled() {
  if (current != nullptr && current->cancelled()) {
    throw std::runtime_error("the call was cancelled");
  }
}

void MakeCancellable(Code& code) {
  for (size_t pc = 0, end = code.instructions_.size(); pc < end; ++pc) {
    const Instruction jump = code.instructions_[pc];
    const int64_t head = static_cast<int64_t>(pc) + jump.X;
    if (jump.op == OpCode::JMP && jump.X < 0 && head >= 0 && !CallsOperator(code, head, pc)) {
      AddDetour(code, pc);
    }
  }
  for (auto& operation : code.operators_) {
    operation = [inner = std::move(operation)](Stack& stack) {
      ThrowIfCancelled();
      inner(stack);
    };
  }
}

}  // namespace ptmobile::internal
