#include "runtime/fast/layout.h"

#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/fast/support.h"
#include "runtime/internal/extensions.h"

namespace ptmobile::fast {
namespace {

using torch::jit::Stack;
using Operation = std::function<void(Stack&)>;
using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

// These look at no element and no stride.
constexpr std::string_view kBlind =
    " aten::__is__ aten::__isnot__ aten::dim aten::numel aten::size aten::sym_numel aten::sym_size"
    " prim::device prim::dtype prim::TupleIndex prim::TupleUnpack prim::unchecked_cast ";
constexpr std::string_view kConvolutions =
    " prepacked::conv2d_clamp_run prepacked::conv2d_transpose_clamp_run ";
// Each settles its input if it has no fast path for it.
constexpr std::string_view kInt8Layers =
    " quantized::conv2d.new quantized::conv2d_relu.new quantized::linear. quantized::linear_relu. ";
// These give a new tensor, which is contiguous if their arguments are. In place, the elementwise
// ones among them keep any layout.
constexpr std::string_view kFollowers =
    " aten::_add_relu aten::abs aten::adaptive_avg_pool2d aten::add aten::avg_pool2d aten::cat"
    " aten::celu aten::clamp aten::clamp_min aten::constant_pad_nd aten::div aten::elu aten::exp"
    " aten::gelu aten::group_norm aten::hardsigmoid aten::hardswish aten::hardtanh"
    " aten::leaky_relu aten::max_pool2d aten::mean aten::mish aten::mul aten::neg aten::pad"
    " aten::pow aten::prelu aten::relu aten::relu6 aten::selu aten::sigmoid aten::silu"
    " aten::softplus aten::sub aten::tanh aten::upsample_bilinear2d aten::upsample_nearest2d ";
// It writes to its arguments when it trains.
constexpr std::string_view kBatchNorm = "aten::batch_norm";
constexpr size_t kBatchNormTraining = 5;

// A larger container is not searched, so that a loop which grows a list stays linear.
constexpr size_t kMostItems = 64;
constexpr int kDeepest = 3;

struct Held {
  WeakTensor tensor;
  Restore restore;
};

thread_local std::vector<Held> held;
thread_local bool may_hold = false;  // The interpreter called the layer that is running.

bool Lists(std::string_view names, std::string_view name) {
  const size_t at = names.find(" " + std::string(name) + " ");
  return at != names.npos;
}

void Prune() {
  const auto is_gone = [](const Held& one) { return one.tensor.expired(); };
  held.erase(std::remove_if(held.begin(), held.end(), is_gone), held.end());
}

auto Find(const at::Tensor& tensor) {
  return std::find_if(held.begin(), held.end(), [&](const Held& one) {
    return one.tensor._unsafe_get_target() == tensor.unsafeGetTensorImpl();
  });
}

at::Tensor Contiguous(const at::Tensor& tensor) {
  return Empty(tensor.sizes(), tensor.scalar_type()).copy_(tensor);
}

void MakeContiguous(const at::Tensor& tensor) {
  tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(Contiguous(tensor).storage());
  tensor.unsafeGetTensorImpl()->empty_tensor_restride(c10::MemoryFormat::Contiguous);
}

void Hold(const at::Tensor& tensor, Restore restore) {
  held.push_back({WeakTensor(tensor.getIntrusivePtr()), restore});
}

// A tensor of one channel or one pixel is in both layouts, and needs only new strides.
void HoldLayout(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) {
    tensor.unsafeGetTensorImpl()->empty_tensor_restride(c10::MemoryFormat::Contiguous);
  } else {
    Hold(tensor, &MakeContiguous);
  }
}

void SettleEvery() {
  for (Prune(); !held.empty();) Settle(at::Tensor(held.back().tensor.lock()));
}

// Gives false if the values may hold more tensors than it has shown.
bool VisitTensors(c10::ArrayRef<c10::IValue> values,
                  c10::function_ref<void(const at::Tensor&)> visit, int depth = 0) {
  if (values.size() > kMostItems || depth > kDeepest) return false;
  return std::all_of(values.begin(), values.end(), [&](const c10::IValue& value) {
    if (value.isTensor()) {
      if (value.toTensor().defined()) visit(value.toTensor());
      return true;
    }
    if (value.isList()) return VisitTensors(value.toListRef(), visit, depth + 1);
    if (value.isTuple()) return VisitTensors(value.toTupleRef().elements(), visit, depth + 1);
    // A custom class can have got a tensor only through an operator, which settled it.
    return !value.isPtrType() || value.isString() || value.isCustomClass();
  });
}

void SettleIn(c10::ArrayRef<c10::IValue> arguments) {
  if (!VisitTensors(arguments, [](const at::Tensor& tensor) { Settle(tensor); })) SettleEvery();
}

c10::ArrayRef<c10::IValue> Last(const Stack& stack, size_t count) {
  return torch::jit::last(stack, std::min(count, stack.size()));
}

// Whether some are held, and the others are contiguous and cheap to combine with those.
bool CanFollow(c10::ArrayRef<c10::IValue> arguments) {
  bool any = false, all = true;
  const auto judge = [&](const at::Tensor& tensor) {
    const bool is_held = IsHeld(tensor, &MakeContiguous);
    any = any || is_held;
    all = all && (is_held ||
                  (!tensor.is_quantized() && tensor.is_contiguous() &&
                   (tensor.dim() < 4 ||
                    (tensor.dim() == 4 && tensor.is_contiguous(c10::MemoryFormat::ChannelsLast)))));
  };
  return VisitTensors(arguments, judge) && any && all;
}

enum class Role { kOther, kLayer, kFollower, kBatchNorm, kInPlace };

class Wrapper {
 public:
  Wrapper(Operation operation, Role role, size_t arguments)
      : operation_(std::move(operation)), role_(role), arguments_(arguments) {}

  void operator()(Stack& stack) {
    Prune();
    if (role_ == Role::kLayer) {
      may_hold = true;
      const auto reset = c10::make_scope_exit([] { may_hold = false; });
      return operation_(stack);
    }
    if (held.empty()) return operation_(stack);
    const c10::ArrayRef<c10::IValue> arguments = Last(stack, arguments_);
    const bool trains = role_ == Role::kBatchNorm && (arguments.size() <= kBatchNormTraining ||
                                                      arguments[kBatchNormTraining].toBool());
    if (role_ != Role::kOther && !trains && CanFollow(arguments)) {
      if (role_ == Role::kInPlace) return operation_(stack);
      if (Follow(stack, arguments)) return;
    }
    SettleIn(arguments);
    operation_(stack);
  }

 private:
  // After a failure the operator runs as in eager PyTorch. So its error is the usual one, and a
  // traced runtime that lacks its channels-last code still runs it.
  bool Follow(Stack& stack, c10::ArrayRef<c10::IValue> arguments) {
    Stack own = arguments.vec();
    try {
      operation_(own);
    } catch (const c10::Error&) {
      role_ = Role::kOther;
      return false;
    }
    const at::Tensor& result = own.back().toTensor();
    if (result.use_count() != 1 || result.storage().use_count() != 1 ||
        result.storage_offset() != 0) {
      return false;
    }
    HoldLayout(result);
    torch::jit::drop(stack, arguments.size());
    stack.push_back(std::move(own.back()));
    return true;
  }

  Operation operation_;
  Role role_;
  size_t arguments_;
};

Role RoleOf(const c10::OperatorName& op) {
  std::string_view name = op.name;
  if (Lists(kConvolutions, name) || Lists(kInt8Layers, op.name + "." + op.overload_name)) {
    return Role::kLayer;
  }
  if (op.overload_name.find("out") != std::string::npos) return Role::kOther;
  if (name == kBatchNorm) return Role::kBatchNorm;
  const bool in_place = !name.empty() && name.back() == '_';
  name.remove_suffix(in_place ? 1 : 0);
  if (!Lists(kFollowers, name)) return Role::kOther;
  // The interpreter has operators of the same names for numbers and lists.
  if (!c10::Dispatcher::singleton().findSchema(op)) return Role::kOther;
  return in_place ? Role::kInPlace : Role::kFollower;
}

// How many values the operator takes from the stack, or SIZE_MAX if that is not known.
size_t ArgumentCount(const c10::OperatorName& name, int given) {
  const c10::FunctionSchema* schema = nullptr;
  if (const auto op = torch::jit::findOperatorFor(name)) {
    schema = &op->schema();
  } else if (const auto handle = c10::Dispatcher::singleton().findSchema(name)) {
    schema = &handle->schema();
  }
  if (schema == nullptr || schema->is_vararg()) return SIZE_MAX;
  return std::min(schema->arguments().size(), given < 0 ? SIZE_MAX : static_cast<size_t>(given));
}

class Layouts final : public internal::Layouts {
 public:
  Layouts() { internal::layouts = this; }

  void Wrap(torch::jit::mobile::Code& code) const override {
    for (size_t i = 0; i < code.operators_.size(); ++i) {
      const c10::OperatorName& name = code.op_names_.at(i);
      if (Lists(kBlind, name.name)) continue;
      code.operators_[i] = Wrapper(std::move(code.operators_[i]), RoleOf(name),
                                   ArgumentCount(name, code.operator_input_sizes_.at(i)));
    }
  }

  void SettleAll() const override { SettleEvery(); }
};

const Layouts layouts;

}  // namespace

bool IsChannelsLastInEager(const at::Tensor& tensor) {
  return tensor.suggest_memory_format() == c10::MemoryFormat::ChannelsLast &&
         !IsHeld(tensor, &MakeContiguous);
}

at::Tensor AsContiguous(at::Tensor result) {
  if (!may_hold && !result.is_contiguous()) return Contiguous(result);
  HoldLayout(result);
  return result;
}

void HoldOrRestore(const at::Tensor& result, Restore restore) {
  may_hold ? Hold(result, restore) : restore(result);
}

bool IsHeld(const at::Tensor& tensor, Restore restore) {
  const auto found = Find(tensor);
  return found != held.end() && found->restore == restore;
}

void Settle(const at::Tensor& tensor) {
  const auto found = Find(tensor);
  if (found == held.end()) return;
  found->restore(tensor);
  held.erase(found);
}

}  // namespace ptmobile::fast
