#include "runtime/testing/arguments.h"

#include <ATen/core/dynamic_type.h>
#include <ATen/core/jit_type.h>

#include <stdexcept>
#include <vector>

namespace ptmobile::testing {
namespace {

using c10::IValue;
using c10::TypeKind;
using c10::TypePtr;

// The lite interpreter's types are all of one kind, and hold the real one inside. A shared library
// does not export DynamicType::dynamicKind, which would give it.
TypeKind KindOf(const TypePtr& type) {
  if (!type) return TypeKind::AnyType;
  const auto* dynamic = type->castRaw<c10::DynamicType>();
  if (dynamic == nullptr) return type->kind();
#define PTMOBILE_KIND(name, ...) \
  if (dynamic->tag() == c10::DynamicType::Tag::name) return TypeKind::name##Type;
  FORALL_DYNAMIC_TYPES(PTMOBILE_KIND)
#undef PTMOBILE_KIND
  return TypeKind::AnyType;
}

// The type at `index` in a container of that kind, or null if `type` is not one.
TypePtr Contained(const TypePtr& type, TypeKind kind, size_t index) {
  const bool known = KindOf(type) == kind && index < type->containedTypeSize();
  return known ? type->containedType(index) : nullptr;
}

// `declared` if there is one, else the type that all of `values` have, else Any.
TypePtr ElementType(const TypePtr& declared, const std::vector<IValue>& values) {
  if (declared) return declared;
  if (values.empty()) return c10::AnyType::get();
  const TypePtr first = values[0].type<c10::DynamicType>();
  for (const IValue& value : values) {
    if (!(*value.type<c10::DynamicType>() == *first)) return c10::AnyType::get();
  }
  return first;
}

// What to write for a type, if `value` is not of it.
const char* Misfit(const IValue& value, TypeKind kind) {
  switch (kind) {
    case TypeKind::TensorType:
      return value.isTensor() ? nullptr : R"(a tensor, as {"npy": "file.npy"})";
    case TypeKind::IntType:
      return value.isInt() ? nullptr : "an integer of at most 64 bits";
    case TypeKind::FloatType:
    case TypeKind::ComplexType:
    case TypeKind::NumberType:
      return value.isScalar() && !value.isBool() ? nullptr : "a number";
    case TypeKind::BoolType:
      return value.isBool() ? nullptr : "true or false";
    case TypeKind::StringType:
      return value.isString() ? nullptr : "a string";
    case TypeKind::DeviceObjType:
      return value.isDevice() ? nullptr : R"(a device, as "cpu")";
    case TypeKind::NoneType:
      return value.isNone() ? nullptr : "null";
    case TypeKind::ListType:
      return value.isList() ? nullptr : "a list";
    case TypeKind::TupleType:
      return value.isTuple() ? nullptr : "a tuple";
    case TypeKind::DictType:
      return value.isGenericDict() ? nullptr : "a dict";
    default:
      return nullptr;
  }
}

IValue Sequence(const IValue& value, const TypePtr& type, TypeKind kind, const std::string& where) {
  const bool tuple = kind == TypeKind::TupleType || (value.isTuple() && kind != TypeKind::ListType);
  std::vector<IValue> items =
      value.isTuple() ? value.toTupleRef().elements().vec() : value.toListRef().vec();
  if (kind == TypeKind::TupleType && type->containedTypeSize() != items.size()) {
    throw std::runtime_error(where + ": here the method takes a tuple of " +
                             std::to_string(type->containedTypeSize()) + ", not of " +
                             std::to_string(items.size()));
  }
  const TypePtr listed = Contained(type, TypeKind::ListType, 0);
  for (size_t i = 0; i < items.size(); ++i) {
    items[i] = Typed(items[i], tuple ? Contained(type, TypeKind::TupleType, i) : listed,
                     where + "[" + std::to_string(i) + "]");
  }
  if (tuple) return c10::ivalue::Tuple::create(items);
  c10::impl::GenericList list(ElementType(listed, items));
  for (const IValue& item : items) list.push_back(item);
  return list;
}

IValue Dict(const IValue& value, const TypePtr& type, const std::string& where) {
  const TypePtr key_type = Contained(type, TypeKind::DictType, 0);
  const TypePtr value_type = Contained(type, TypeKind::DictType, 1);
  std::vector<IValue> keys;
  std::vector<IValue> values;
  for (const auto& entry : value.toGenericDict()) {
    const std::string place = "entry " + std::to_string(keys.size() + 1) + " in " + where;
    keys.push_back(Typed(entry.key(), key_type, "the key of " + place));
    values.push_back(Typed(entry.value(), value_type, "the value of " + place));
  }
  c10::impl::GenericDict dict(ElementType(key_type, keys), ElementType(value_type, values));
  for (size_t i = 0; i < keys.size(); ++i) dict.insert(keys[i], values[i]);
  return dict;
}

IValue Convert(const IValue& value, const TypePtr& type, TypeKind kind, const std::string& where) {
  if (value.isList() || value.isTuple()) return Sequence(value, type, kind, where);
  if (value.isGenericDict()) return Dict(value, type, where);
  if (value.isInt() || value.isDouble()) {
    const double number = value.isInt() ? static_cast<double>(value.toInt()) : value.toDouble();
    if (kind == TypeKind::FloatType) return number;
    if (kind == TypeKind::ComplexType) return c10::complex<double>(number);
  }
  if (kind == TypeKind::DeviceObjType && value.isString() && value.toStringRef() == "cpu") {
    return c10::Device(c10::kCPU);
  }
  return value;
}

}  // namespace

// PyTorch checks a container's declared type and not its contents, so every level is checked.
IValue Typed(const IValue& value, const TypePtr& type, const std::string& where) {
  const TypeKind kind = KindOf(type);
  if (kind == TypeKind::OptionalType) {
    return value.isNone() ? value : Typed(value, type->containedType(0), where);
  }
  IValue typed = Convert(value, type, kind, where);
  if (const char* wanted = Misfit(typed, kind)) {
    throw std::runtime_error(where + ": here the method takes " + wanted);
  }
  return typed;
}

}  // namespace ptmobile::testing
