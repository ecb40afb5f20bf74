#include "runtime/c/values.h"

#include <algorithm>
#include <string>
#include <utility>

#include "runtime/c/status.h"
#include "runtime/c/tensors.h"
#include "runtime/internal/declared_types.h"
#include "runtime/internal/unscanned.h"

namespace ptmobile::c {
namespace {

using c10::IValue;
using c10::TypeKind;
using c10::TypePtr;
using internal::Contained;

// Values are converted and freed by recursion, and a model's list can hold itself.
constexpr int kMaxDepth = 64;

std::string NameOf(ptmobile_kind kind) {
  static constexpr const char* kNames[] = {"None",     "a bool",  "an int", "a double", "a string",
                                           "a tensor", "a tuple", "a list", "a dict"};
  return kNames[kind];
}

std::string TooDeep() { return "is nested more than " + std::to_string(kMaxDepth) + " deep"; }

// The elements of a list, or the keys or the items of a dict.
struct Elements {
  Elements(const Value& container, size_t first, size_t step, const TypePtr& declared)
      : type(declared) {
    for (size_t i = first; i < container.items->size(); i += step) {
      const Value& item = (*container.items)[i];
      values.push_back(ToArgument(item, declared));
      const TypePtr own = internal::TypeOf(values.back());
      if (!type) type = own;
      // PyTorch checks a container's type, and trusts its contents.
      if (own->isSubtypeOf(*type)) continue;
      if (declared) {
        Refuse(NameOf(container.kind) + " holds " + NameOf(item.kind) +
               ", where the method takes another type");
      }
      type = c10::AnyType::get();
    }
  }

  TypePtr TypeOr(TypePtr if_empty) const { return type ? type : std::move(if_empty); }

  TypePtr type;
  std::vector<IValue> values;
};

IValue ToTuple(const Value& value, const TypePtr& declared) {
  std::vector<IValue> fields;
  for (const Value& item : *value.items) {
    fields.push_back(ToArgument(item, Contained(declared, TypeKind::TupleType, fields.size())));
  }
  return c10::ivalue::Tuple::create(std::move(fields));
}

IValue ToList(const Value& value, const TypePtr& declared) {
  Elements elements(value, 0, 1, Contained(declared, TypeKind::ListType, 0));
  c10::impl::GenericList list(elements.TypeOr(c10::TensorType::get()));
  list.reserve(elements.values.size());
  for (IValue& element : elements.values) list.push_back(std::move(element));
  return list;
}

IValue ToDict(const Value& value, const TypePtr& declared) {
  Elements keys(value, 0, 2, Contained(declared, TypeKind::DictType, 0));
  Elements items(value, 1, 2, Contained(declared, TypeKind::DictType, 1));
  c10::impl::GenericDict dict(keys.TypeOr(c10::StringType::get()),
                              items.TypeOr(c10::TensorType::get()));
  for (size_t i = 0; i < keys.values.size(); ++i) {
    if (!internal::InsertPlainKey(dict, std::move(keys.values[i]), std::move(items.values[i]))) {
      Refuse("a dict has the same key twice");
    }
  }
  return dict;
}

[[noreturn]] void Unsupported(const std::string& what) {
  throw Failure(PTMOBILE_UNSUPPORTED,
                "the result " + what + ", which the C API lacks. Convert it in the model.");
}

const Value& OfContainer(const Value* value) {
  if (!NotNull(value, "the value")->items) {
    Refuse("the value is " + NameOf(value->kind) + ", and not a tuple, a list or a dict");
  }
  return *value;
}

size_t CountOf(const Value& container) {
  return container.items->size() / (container.kind == PTMOBILE_DICT ? 2 : 1);
}

const Value* ItemOf(const Value& container, size_t index) {
  if (index >= CountOf(container)) {
    Refuse("there is no item " + std::to_string(index) + " in " + NameOf(container.kind) + " of " +
           std::to_string(CountOf(container)));
  }
  return &(*container.items)[container.kind == PTMOBILE_DICT ? 2 * index + 1 : index];
}

Value Sequence(ptmobile_kind kind, Value* const* items, size_t count) {
  NotNull(items, count, "the array of items");
  std::vector<Value> copies;
  for (size_t i = 0; i < count; ++i) copies.push_back(*NotNull(items[i], "an item"));
  return Container(kind, std::move(copies));
}

template <typename T>
ptmobile_status Get(const Value* value, ptmobile_kind kind, T* content) {
  return Enter([&] {
    *NotNull(content, "the pointer for the result") = OfKind(value, kind).leaf.template to<T>();
  });
}

}  // namespace

const Value& OfKind(const Value* value, ptmobile_kind kind) {
  if (NotNull(value, "the value")->kind != kind) {
    Refuse("the value is " + NameOf(value->kind) + ", and not " + NameOf(kind));
  }
  return *value;
}

Value String(std::string text) { return {PTMOBILE_STRING, std::move(text)}; }

Value Container(ptmobile_kind kind, std::vector<Value> items) {
  int depth = 0;
  for (const Value& item : items) depth = std::max(depth, item.depth + 1);
  if (depth > kMaxDepth) Refuse("the value " + TooDeep());
  return {kind, {}, std::make_shared<const std::vector<Value>>(std::move(items)), depth};
}

IValue ToArgument(const Value& value, const TypePtr& declared) {
  switch (value.kind) {
    case PTMOBILE_TUPLE:
      return ToTuple(value, declared);
    case PTMOBILE_LIST:
      return ToList(value, declared);
    case PTMOBILE_DICT:
      return ToDict(value, declared);
  }
  return value.leaf;
}

Value FromResult(const IValue& result, int depth) {
  if (depth > kMaxDepth) {
    throw Failure(PTMOBILE_UNSUPPORTED, "the result holds itself, or " + TooDeep());
  }
  if (result.isNone()) return {};
  if (result.isBool()) return {PTMOBILE_BOOL, result};
  if (result.isInt()) return {PTMOBILE_INT, result};
  if (result.isDouble()) return {PTMOBILE_DOUBLE, result};
  if (result.isString()) return {PTMOBILE_STRING, result};
  if (result.isTensor()) {
    const at::Tensor& tensor = result.toTensor();
    if (!tensor.defined()) return {};  // As in Python.
    if (const std::string why = WhyUnreadable(tensor); !why.empty()) Unsupported("holds " + why);
    return {PTMOBILE_TENSOR, Resolved(tensor)};
  }
  std::vector<Value> items;
  if (result.isGenericDict()) {
    for (const auto& entry : result.toGenericDict()) {
      if (!entry.key().isString() && !entry.key().isInt()) {
        Unsupported("holds a dict with keys of type " + entry.key().tagKind());
      }
      items.push_back(FromResult(entry.key(), depth + 1));
      items.push_back(FromResult(entry.value(), depth + 1));
    }
    return Container(PTMOBILE_DICT, std::move(items));
  }
  if (!result.isList() && !result.isTuple()) {
    Unsupported("holds a value of type " + result.tagKind());
  }
  const c10::ArrayRef<IValue> elements =
      result.isList() ? result.toListRef() : result.toTupleRef().elements().asArrayRef();
  for (const IValue& element : elements) items.push_back(FromResult(element, depth + 1));
  return Container(result.isList() ? PTMOBILE_LIST : PTMOBILE_TUPLE, std::move(items));
}

extern "C" {

ptmobile_status ptmobile_value_new_none(Value** value) {
  return Give(value, [] { return Value{}; });
}

ptmobile_status ptmobile_value_new_bool(bool content, Value** value) {
  return Give(value, [&] { return Value{PTMOBILE_BOOL, content}; });
}

ptmobile_status ptmobile_value_new_int(int64_t content, Value** value) {
  return Give(value, [&] { return Value{PTMOBILE_INT, content}; });
}

ptmobile_status ptmobile_value_new_double(double content, Value** value) {
  return Give(value, [&] { return Value{PTMOBILE_DOUBLE, content}; });
}

ptmobile_status ptmobile_value_new_string(const char* data, size_t size, Value** value) {
  return Give(value, [&] {
    return String(size == 0 ? std::string() : std::string(NotNull(data, "the string"), size));
  });
}

ptmobile_status ptmobile_value_new_tuple(Value* const* items, size_t count, Value** value) {
  return Give(value, [&] { return Sequence(PTMOBILE_TUPLE, items, count); });
}

ptmobile_status ptmobile_value_new_list(Value* const* items, size_t count, Value** value) {
  return Give(value, [&] { return Sequence(PTMOBILE_LIST, items, count); });
}

ptmobile_status ptmobile_value_new_dict(Value* const* keys, Value* const* items, size_t count,
                                        Value** value) {
  return Give(value, [&] {
    NotNull(keys, count, "the array of keys");
    NotNull(items, count, "the array of items");
    std::vector<Value> entries;
    for (size_t i = 0; i < count; ++i) {
      const ptmobile_kind kind = NotNull(keys[i], "a key")->kind;
      if (kind != keys[0]->kind || (kind != PTMOBILE_STRING && kind != PTMOBILE_INT)) {
        Refuse("a dict's keys must be all strings or all ints, and one is " + NameOf(kind));
      }
      entries.push_back(*keys[i]);
      entries.push_back(*NotNull(items[i], "an item"));
    }
    return Container(PTMOBILE_DICT, std::move(entries));
  });
}

ptmobile_status ptmobile_value_share(const Value* source, Value** value) {
  return Give(value, [&] { return *NotNull(source, "the value"); });
}

void ptmobile_value_free(Value* value) { delete value; }

ptmobile_kind ptmobile_value_kind(const Value* value) {
  return value == nullptr ? ptmobile_kind{PTMOBILE_NONE} : value->kind;
}

ptmobile_status ptmobile_value_get_bool(const Value* value, bool* content) {
  return Get(value, PTMOBILE_BOOL, content);
}

ptmobile_status ptmobile_value_get_int(const Value* value, int64_t* content) {
  return Get(value, PTMOBILE_INT, content);
}

ptmobile_status ptmobile_value_get_double(const Value* value, double* content) {
  return Get(value, PTMOBILE_DOUBLE, content);
}

ptmobile_status ptmobile_value_get_string(const Value* value, const char** data, size_t* size) {
  return Enter([&] {
    *NotNull(data, "the pointer for the result") = nullptr;
    const std::string& text = OfKind(value, PTMOBILE_STRING).leaf.toStringRef();
    *data = text.c_str();
    if (size != nullptr) *size = text.size();
  });
}

ptmobile_status ptmobile_value_get_count(const Value* value, size_t* count) {
  return Enter(
      [&] { *NotNull(count, "the pointer for the result") = CountOf(OfContainer(value)); });
}

ptmobile_status ptmobile_value_get_item(const Value* value, size_t index, const Value** item) {
  return Enter([&] {
    *NotNull(item, "the pointer for the result") = nullptr;
    *item = ItemOf(OfContainer(value), index);
  });
}

ptmobile_status ptmobile_value_get_key(const Value* dict, size_t index, const Value** key) {
  return Enter([&] {
    *NotNull(key, "the pointer for the result") = nullptr;
    *key = ItemOf(OfKind(dict, PTMOBILE_DICT), index) - 1;
  });
}

}  // extern "C"

}  // namespace ptmobile::c
