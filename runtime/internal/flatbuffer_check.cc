#include "runtime/internal/flatbuffer_check.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/QScheme.h>
#include <c10/core/ScalarType.h>
#include <c10/core/ScalarTypeToTypeMeta.h>
#include <torch/csrc/jit/mobile/prim_ops_registery.h>
#include <torch/csrc/jit/runtime/instruction.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace ptmobile::internal {
namespace {

using Indices = flatbuffers::Vector<uint32_t>;
using Kind = flat::IValueUnion;
using torch::jit::OpCode;

constexpr int64_t kUnknown = -1;
// A depth of the stack from which nothing underflows: that of code which cannot be followed.
constexpr int64_t kDeep = int64_t{1} << 48;
// A write adds every slot up to its own. This many may lie beyond those of any stored object.
constexpr int64_t kSpareSlots = 1024;

__attribute__((noinline)) void Require(bool condition) {
  if (condition) return;
  throw std::runtime_error(
      "the model is truncated or corrupt: its flatbuffer is malformed. Copy or download it again.");
}

void RequireBelow(int64_t index, int64_t size) { Require(0 <= index && index < size); }

template <typename T>
const T& Present(const T* field) {
  Require(field != nullptr);
  return *field;
}

bool StartsWith(std::string_view text, std::string_view start) { return text.rfind(start, 0) == 0; }

// How many values an instruction takes from the stack, and how many it leaves.
struct Effect {
  int64_t takes;
  int64_t leaves;
};

class Checker {
 public:
  Checker(const flat::Module& module, ModelNeeds& needs)
      : module_(module),
        values_(Present(module.ivalues())),
        classes_(Present(module.object_types())),
        needs_(needs),
        slots_(classes_.size(), 0),
        instances_(classes_.size(), kUnknown) {}

  void Run() {
    // Values past mobile_ivalue_size are for the full JIT.
    uint32_t count = module_.mobile_ivalue_size();
    if (count == 0 || count > values_.size()) count = values_.size();
    const auto* storages = module_.storage_data();
    RequireBelow(module_.storage_data_size(), int64_t{storages ? storages->size() : 0} + 1);
    for (at_ = 0; at_ < count; ++at_) CheckValue(*values_[at_]);
    Require(module_.state_obj() < count && Object(module_.state_obj()) != nullptr);
    for (uint32_t i = 0; i < count; ++i) {
      if (const flat::Function* function = values_[i]->val_as_Function()) CheckCode(*function);
    }
  }

 private:
  void CheckValue(const flat::IValue& value) {
    const Kind kind = value.val_type();
    Require(kind <= Kind::MAX && (kind == Kind::NONE || value.val() != nullptr));
    if (const auto* tensor = value.val_as_TensorMetadata()) CheckTensor(*tensor);
    if (const auto* text = value.val_as_String()) Present(text->data());
    if (const auto* device = value.val_as_Device()) Present(device->str());
    if (const auto* list = value.val_as_IntList()) Present(list->items());
    if (const auto* list = value.val_as_DoubleList()) Present(list->items());
    if (const auto* list = value.val_as_BoolList()) Present(list->items());
    if (const auto* member = value.val_as_EnumValue()) CheckType(member->type_name());
    if (const auto* tuple = value.val_as_Tuple()) CheckEarlier(tuple->items());
    if (const auto* list = value.val_as_List()) {
      CheckEarlier(list->items());
      CheckType(list->annotation_str());
    }
    if (const auto* dict = value.val_as_Dict()) {
      Require(CheckEarlier(dict->keys()) == CheckEarlier(dict->values()));
      CheckType(dict->annotation_str());
    }
    if (const auto* object = value.val_as_Object()) CheckObject(*object);
    if (const auto* function = value.val_as_Function()) CheckTables(*function);
  }

  // The loader builds values in order, so each can refer only to earlier ones. Gives their number.
  uint32_t CheckEarlier(const Indices* indices) const {
    for (const uint32_t index : Present(indices)) Require(index < at_);
    return indices->size();
  }

  // PyTorch's parser gives a null type for a Union, and for a custom class that is missing.
  void CheckType(const flatbuffers::String* annotation) {
    Require(!StartsWith(Text(annotation), "Union"));
    needs_.AddClasses(Text(annotation));
  }

  // Gives the number of elements.
  uint64_t CheckTensor(const flat::TensorMetadata& tensor) const {
    RequireBelow(tensor.scalar_type(), static_cast<int>(c10::ScalarType::Undefined));
    const auto dtype = static_cast<c10::ScalarType>(tensor.scalar_type());
    const auto& sizes = Present(tensor.sizes());
    const auto& strides = Present(tensor.strides());
    Require(sizes.size() == strides.size() && tensor.storage_offset() >= 0);
    uint64_t count = 1;
    uint64_t last = tensor.storage_offset();
    for (uint32_t i = 0; i < sizes.size(); ++i) {
      Require(sizes[i] >= 0 && strides[i] >= 0 && !__builtin_mul_overflow(count, sizes[i], &count));
      if (sizes[i] > 0) last += static_cast<uint64_t>(sizes[i] - 1) * strides[i];
      Require(last < uint64_t{1} << 62);
    }
    RequireBelow(tensor.storage_location_index(), module_.storage_data_size());
    const flat::StorageData* storage = module_.storage_data()->Get(tensor.storage_location_index());
    const auto& data = Present(storage->data());
    const uint64_t per_item = dtype == c10::kQUInt2x4 ? 4 : dtype == c10::kQUInt4x2 ? 2 : 1;
    const size_t item_size = c10::scalarTypeToTypeMeta(dtype).itemsize();
    Require(count == 0 || last / per_item < data.size() / item_size);

    const flat::QuantizedSchema* schema = tensor.quantized_schema();
    Require(c10::isQIntType(dtype) == (schema != nullptr));
    if (schema != nullptr && schema->qscheme() != static_cast<int>(c10::kPerTensorAffine)) {
      RequireBelow(schema->axis(), sizes.size());
      const uint64_t channels = sizes[schema->axis()];
      Require(CheckTensor(Present(schema->scales())) == channels &&
              CheckTensor(Present(schema->zero_points())) == channels);
    }
    return count;
  }

  void CheckObject(const flat::Object& object) {
    const uint32_t index = object.type_index();
    RequireBelow(index, classes_.size());
    const flat::ObjectType& type = *classes_[index];
    const std::string_view name = Text(type.type_name());
    Require((StartsWith(name, "__torch__.") || StartsWith(name, "torch.jit.")) &&
            name.find_first_of("[], ") == name.npos && object.state() < at_);
    needs_.AddClasses(name);
    if (type.type() == flat::TypeType::CLASS_WITH_FIELD) {
      slots_[index] = CheckEarlier(object.attrs());
      Require(slots_[index] == Present(type.attr_names()).size());
    } else if (type.type() == flat::TypeType::CLASS_WITH_SETSTATE) {
      Require(object.setstate_func() < at_);
      const flat::Function& restore = Present(values_[object.setstate_func()]->val_as_Function());
      slots_[index] = SlotsSet(restore);
      Require(slots_[index] < restore.instructions()->size() + kSpareSlots);
    } else {
      Require(StartsWith(name, "__torch__.torch.classes."));
    }
    most_slots_ = std::max(most_slots_, slots_[index]);
    instances_[index] = at_;
  }

  // One more than the last slot that the function writes to, in any object.
  static int64_t SlotsSet(const flat::Function& function) {
    int64_t slots = 0;
    for (const flat::Instruction* step : Present(function.instructions())) {
      if (step->op() == OpCode::SET_ATTR) slots = std::max(slots, int64_t{step->x()} + 1);
    }
    return slots;
  }

  void CheckTables(const flat::Function& function) {
    // A method may write an attribute that __setstate__ left out.
    if (Text(function.qn()).find(".__setstate__") == std::string_view::npos) {
      later_slots_ = std::max(later_slots_, SlotsSet(function));
    }
    CheckEarlier(function.constants());
    for (const flat::Operator* op : Present(function.operators())) {
      needs_.AddOperator(Text(op->name()), Text(op->overload_name()));
    }
    for (const flatbuffers::String* type : Present(function.type_annotations())) CheckType(type);
    if (const flat::Schema* schema = function.schema()) {
      for (const auto* list : {schema->arguments(), schema->returns()}) {
        for (const flat::Arg* argument : Present(list)) {
          Present(argument->name());
          needs_.AddClasses(Text(argument->type()));
        }
      }
    }
  }

  const flat::Object* Object(int64_t value) const {
    return value == kUnknown ? nullptr : values_[static_cast<uint32_t>(value)]->val_as_Object();
  }

  // Checks a read of a slot, and gives the stored value that it starts with, if that is known.
  int64_t Attribute(int64_t value, int64_t slot) const {
    const flat::Object* object = Object(value);
    if (object != nullptr &&
        classes_[object->type_index()]->type() == flat::TypeType::CLASS_WITH_FIELD) {
      RequireBelow(slot, object->attrs()->size());
      return object->attrs()->Get(static_cast<uint32_t>(slot));
    }
    RequireBelow(slot, std::max(object ? slots_[object->type_index()] : most_slots_, later_slots_));
    return kUnknown;
  }

  // Follows the depth of the stack, and which stored value is on its top and in each register.
  void CheckCode(const flat::Function& function) const {
    RequireBelow(function.class_type(), classes_.size());
    const int64_t self = instances_[function.class_type()];
    const auto& code = Present(function.instructions());
    const uint32_t size = code.size();
    Require(self != kUnknown && size > 0 && code[size - 1]->op() == OpCode::RET);
    int64_t stored = size;
    for (const flat::Instruction* step : code) {
      if (step->op() == OpCode::STOREN) stored += step->n();
    }
    RequireBelow(function.register_size(), stored);

    std::vector<int64_t> registers(function.register_size() + size_t{1}, kUnknown);
    std::vector<int64_t> depths(size, kUnknown);  // The least with which a jump arrives.
    int64_t depth = function.schema() ? function.schema()->arguments()->size() : kDeep;
    int64_t top = self;
    for (uint32_t at = 0; at < size; ++at) {
      const int op = code[at]->op();
      const int64_t x = code[at]->x(), n = code[at]->n();
      if (depths[at] != kUnknown) {
        top = kUnknown;
        depth = std::min(depth, depths[at]);
      }
      depths[at] = depth;
      const Effect effect = EffectOf(function, at);
      Require(effect.takes >= 0 && effect.takes <= depth && effect.leaves >= 0);
      depth = std::min(depth + effect.leaves - effect.takes, kDeep);

      int64_t result = kUnknown;
      if (op == OpCode::GET_ATTR) {
        result = Attribute(top, x);
      } else if (op == OpCode::SET_ATTR) {
        RequireBelow(x, most_slots_ + kSpareSlots);
      } else if (op == OpCode::JF || op == OpCode::JMP || op == OpCode::LOOP) {
        RequireBelow(at + x, size);
        int64_t& arrival = depths[static_cast<size_t>(at + x)];
        if (x > 0) {
          const int64_t left = op == OpCode::LOOP ? depth - 3 : depth;
          if (arrival == kUnknown || left < arrival) arrival = left;
        } else {  // Only the end of a loop jumps back.
          Require(op == OpCode::JMP && code[static_cast<uint32_t>(at + x)]->op() == OpCode::LOOP &&
                  (depth >= arrival || depth > kDeep / 2));
        }
        if (op == OpCode::JMP) depth = kDeep;
      } else if (op >= OpCode::LOAD && op <= OpCode::DROPR && op != OpCode::DROP) {
        Require(x > 0 && x + (op == OpCode::STOREN && n > 0 ? n - 1 : 0) <=
                             function.register_size());
        int64_t& held = registers[static_cast<size_t>(x)];
        if (op == OpCode::LOAD || op == OpCode::MOVE) result = held;
        if (op == OpCode::STORE || (op == OpCode::STOREN && at == 0)) held = top;
      }
      top = result;
    }
  }

  // Also checks the instruction's indices into the function's tables.
  static Effect EffectOf(const flat::Function& function, uint32_t at) {
    const flat::Instruction& step = *function.instructions()->Get(at);
    const int64_t x = step.x(), n = step.n(), types = function.type_annotations()->size();
    switch (step.op()) {
      case OpCode::OP:
      case OpCode::OPN:
        RequireBelow(x, function.operators()->size());
        return EffectOfCall(*function.operators()->Get(step.x()), step,
                            *function.instructions()->Get(at + 1));
      case OpCode::CALL:  // Of an upgrader, which the interpreter looks up with a check.
        return {0, kDeep};
      case OpCode::INTERFACE_CALL:
      case OpCode::LOADC:
        RequireBelow(x, function.constants()->size());
        return {step.op() == OpCode::LOADC ? 0 : n, 1};
      case OpCode::DICT_CONSTRUCT:
        Require(n % 2 == 0);
        [[fallthrough]];
      case OpCode::LIST_CONSTRUCT:
      case OpCode::NAMED_TUPLE_CONSTRUCT:
        RequireBelow(x, types);
        return {n, 1};
      case OpCode::ISINSTANCE:
        Require(x >= 0 && x + n <= types);
        return {1, 1};
      case OpCode::LOOP:
        Require(n >= 2);
        return {n + 1, n + 1};
      case OpCode::STOREN:
        return {n, 0};
      case OpCode::LIST_UNPACK:
        return {1, x};
      case OpCode::TUPLE_CONSTRUCT:
      case OpCode::FORMAT:
        return {x, 1};
      case OpCode::DROPR:
      case OpCode::JMP:
      case OpCode::RET:
        return {0, 0};
      case OpCode::LOAD:
      case OpCode::MOVE:
      case OpCode::CREATE_OBJECT:
      case OpCode::UN_INITIALIZED:
        return {0, 1};
      case OpCode::STORE:
      case OpCode::DROP:
      case OpCode::JF:
        return {1, 0};
      case OpCode::TUPLE_SLICE:
        Require(x >= 0);
        [[fallthrough]];
      case OpCode::GET_ATTR:
      case OpCode::UNCHECKED_CAST:
      case OpCode::DEVICE:
      case OpCode::DTYPE:
      case OpCode::DIM:
      case OpCode::__NOT__:
      case OpCode::NUM_TO_TENSOR:
      case OpCode::IS_CUDA:
        return {1, 1};
      case OpCode::SET_ATTR:
      case OpCode::RAISE_EXCEPTION:
      case OpCode::WARN:
        return {2, 0};
      case OpCode::TUPLE_INDEX:
      case OpCode::DICT_INDEX:
      case OpCode::__IS__:
      case OpCode::__ISNOT__:
        return {2, 1};
      case OpCode::TO_LIST:
        return {3, 1};
      default:
        return {-1, 0};
    }
  }

  // Finds the operator in the order that the loader does.
  static Effect EffectOfCall(const flat::Operator& op, const flat::Instruction& step,
                             const flat::Instruction& next) {
    const c10::OperatorName name(op.name()->str(), op.overload_name()->str());
    const bool counted = step.op() == OpCode::OPN;
    const int64_t given = counted ? step.n() : op.num_args_serialized();
    const c10::FunctionSchema* schema = nullptr;
    if (torch::jit::mobile::hasPrimOpsFn(c10::toString(name))) {
      return {std::max<int64_t>(given, 0), 1};  // These have no schema.
    } else if (const auto found = torch::jit::findOperatorFor(name)) {
      schema = &found->schema();
    } else if (const auto handle = c10::Dispatcher::singleton().findSchema(name)) {
      schema = &handle->schema();
    } else {
      return {0, kDeep};  // The model is refused for the missing operator.
    }
    const auto& arguments = schema->arguments();
    const int64_t all = arguments.size();
    // The loader takes the outputs off the stack before it looks at the count.
    Require(given < 0 || std::count_if(arguments.begin(), arguments.end(), [](const auto& item) {
                           return item.is_out();
                         }) <= given);
    const int64_t takes = counted || (given >= 0 && given < all) ? given : all;
    if (schema->is_varret()) return {takes, next.op() == OpCode::STOREN ? next.n() : 1};
    Require(counted == schema->is_vararg());
    return {takes, static_cast<int64_t>(schema->returns().size())};
  }

  const flat::Module& module_;
  const flatbuffers::Vector<flatbuffers::Offset<flat::IValue>>& values_;
  const flatbuffers::Vector<flatbuffers::Offset<flat::ObjectType>>& classes_;
  ModelNeeds& needs_;
  uint32_t at_ = 0;                 // The value being checked.
  std::vector<int64_t> slots_;      // Of each class.
  std::vector<int64_t> instances_;  // A value of each class.
  int64_t most_slots_ = 0;
  int64_t later_slots_ = 0;
};

}  // namespace

const flat::Module& VerifiedModule(const char* data, size_t size) {
  Require(size < static_cast<size_t>(FLATBUFFERS_MAX_BUFFER_SIZE));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(data), size);
  Require(flat::VerifyModuleBuffer(verifier));
  return *flat::GetModule(data);
}

void CheckModule(const flat::Module& module, ModelNeeds& needs) { Checker(module, needs).Run(); }

std::string_view Text(const flatbuffers::String* field) {
  return {Present(field).c_str(), field->size()};
}

}  // namespace ptmobile::internal
