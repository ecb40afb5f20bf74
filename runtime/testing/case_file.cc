#include "runtime/testing/case_file.h"

#include <ATen/core/dynamic_type.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/jit_type.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "runtime/testing/files.h"
#include "runtime/testing/npy.h"
#include "runtime/internal/declared_types.h"

namespace ptmobile::testing {
namespace {

using c10::IValue;
using c10::TypeKind;
using c10::TypePtr;
using internal::Contained;
using internal::KindOf;
using Json = nlohmann::ordered_json;

constexpr int kMaxDepth = 100;

[[noreturn]] void Fail(const std::string& where, const std::string& message) {
  throw std::runtime_error(where + ": " + message);
}

std::string Subscript(const std::string& where, size_t index) {
  return where + "[" + std::to_string(index) + "]";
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
      return value.isInt() ? nullptr : "an integer";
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

// Turns the JSON values of one file into PyTorch's.
class ValueReader {
 public:
  explicit ValueReader(const std::string& path) : folder_(path.substr(0, path.rfind('/') + 1)) {}

  // PyTorch checks a container's declared type and not its contents, so every level is checked.
  IValue Read(const Json& json, const TypePtr& type, const std::string& where) const {
    const TypeKind kind = KindOf(type);
    if (kind == TypeKind::OptionalType) {
      return json.is_null() ? IValue() : Read(json, type->containedType(0), where);
    }
    IValue value = Convert(json, type, where);
    if (const char* wanted = Misfit(value, kind)) {
      Fail(where, std::string("here the method takes ") + wanted);
    }
    return value;
  }

 private:
  IValue Convert(const Json& json, const TypePtr& type, const std::string& where) const {
    const TypeKind kind = KindOf(type);
    if (json.is_null()) return IValue();
    if (json.is_boolean()) return json.get<bool>();
    if (json.is_number()) return Number(json, kind, where);
    if (json.is_string()) {
      const std::string& text = json.get_ref<const std::string&>();
      if (kind == TypeKind::DeviceObjType && text == "cpu") return c10::Device(c10::kCPU);
      return text;
    }
    if (json.is_array()) {
      return kind == TypeKind::TupleType ? Tuple(json, type, where) : List(json, type, where);
    }
    if (json.size() == 1) {
      const std::string& tag = json.begin().key();
      if (tag == "npy") return Tensor(json.front(), where);
      if (tag == "tuple") return Tuple(json.front(), type, where);
      if (tag == "dict") return Dict(json.front(), type, where);
    }
    return Dict(json, type, where);
  }

  static IValue Number(const Json& json, TypeKind kind, const std::string& where) {
    if (kind == TypeKind::ComplexType) return c10::complex<double>(json.get<double>());
    if (kind == TypeKind::FloatType || json.is_number_float()) return json.get<double>();
    if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) {
      Fail(where, "the integer does not fit in 64 bits with a sign");
    }
    return json.get<int64_t>();
  }

  IValue Tensor(const Json& json, const std::string& where) const {
    if (!json.is_string()) Fail(where, R"("npy" takes a path)");
    const std::string& path = json.get_ref<const std::string&>();
    try {
      return ReadNpy(path[0] == '/' ? path : folder_ + path);
    } catch (const std::runtime_error& error) {
      Fail(where, error.what());
    }
  }

  IValue List(const Json& json, const TypePtr& type, const std::string& where) const {
    const TypePtr item_type = Contained(type, TypeKind::ListType, 0);
    std::vector<IValue> items;
    for (size_t i = 0; i < json.size(); ++i) {
      items.push_back(Read(json[i], item_type, Subscript(where, i)));
    }
    c10::impl::GenericList list(ElementType(item_type, items));
    for (IValue& item : items) list.push_back(std::move(item));
    return list;
  }

  IValue Tuple(const Json& json, const TypePtr& type, const std::string& where) const {
    if (!json.is_array()) Fail(where, R"("tuple" takes a list)");
    if (KindOf(type) == TypeKind::TupleType && type->containedTypeSize() != json.size()) {
      Fail(where, "the method takes a tuple of " + std::to_string(type->containedTypeSize()) +
                      " here, not of " + std::to_string(json.size()));
    }
    std::vector<IValue> items;
    for (size_t i = 0; i < json.size(); ++i) {
      items.push_back(Read(json[i], Contained(type, TypeKind::TupleType, i), Subscript(where, i)));
    }
    return c10::ivalue::Tuple::create(std::move(items));
  }

  IValue Dict(const Json& json, const TypePtr& type, const std::string& where) const {
    constexpr char kForms[] = R"("dict" takes an object or a list of [key, value] pairs)";
    const TypePtr key_type = Contained(type, TypeKind::DictType, 0);
    const TypePtr value_type = Contained(type, TypeKind::DictType, 1);
    std::vector<IValue> keys;
    std::vector<IValue> values;
    const auto add = [&](const Json& key, const Json& value) {
      const std::string entry = where + "[" + key.dump() + "]";
      keys.push_back(Read(key, key_type, "the key of " + entry));
      if (!keys.back().isScalar() && !keys.back().isString() && !keys.back().isTensor()) {
        Fail(entry, "a key must be a string, a number, a boolean or a tensor");
      }
      values.push_back(Read(value, value_type, entry));
    };
    if (json.is_object()) {
      if (!json.empty() && Misfit(IValue(""), KindOf(key_type)) != nullptr) {
        Fail(where, R"(these keys are not strings, so write {"dict": [[key, value], ...]})");
      }
      for (auto entry = json.begin(); entry != json.end(); ++entry) add(entry.key(), entry.value());
    } else {
      if (!json.is_array()) Fail(where, kForms);
      for (const Json& pair : json) {
        if (!pair.is_array() || pair.size() != 2) Fail(where, kForms);
        add(pair[0], pair[1]);
      }
    }
    c10::impl::GenericDict dict(ElementType(key_type, keys), ElementType(value_type, values));
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!dict.insert(keys[i], values[i]).second) Fail(Subscript(where, i), "the key is repeated");
    }
    return dict;
  }

  const std::string folder_;
};

double ReadTolerance(const Json& json, const std::string& key) {
  if (!json.is_number() || json.get<double>() < 0) Fail(key, "must be a number, and not negative");
  return json.get<double>();
}

Case ReadCase(const Json& json, const ValueReader& reader, const Model& model) {
  if (!json.is_object()) throw std::runtime_error(R"(a case must be an object with "args")");
  Case result;
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    const std::string& key = entry.key();
    if (key == "method") {
      if (!entry->is_string()) Fail(key, "must be a string");
      result.method = entry->get<std::string>();
    } else if (key == "expected") {
      result.expected = reader.Read(*entry, nullptr, key);
    } else if (key == "rtol") {
      result.rtol = ReadTolerance(*entry, key);
    } else if (key == "atol") {
      result.atol = ReadTolerance(*entry, key);
    } else if (key != "args") {
      throw std::runtime_error("unknown key \"" + key +
                               "\". A case has method, args, expected, rtol and atol.");
    }
  }
  const auto args = json.find("args");
  if (args == json.end() || !args->is_array()) Fail("args", "must be a list; write [] for none");

  // An unknown method and surplus arguments are for the call to report.
  const std::vector<std::string> methods = model.Methods();
  const bool known = std::find(methods.begin(), methods.end(), result.method) != methods.end();
  const c10::FunctionSchema* schema = known ? model.Schema(result.method) : nullptr;
  for (size_t i = 0; i < args->size(); ++i) {
    TypePtr type;
    if (schema != nullptr && i + 1 < schema->arguments().size()) {
      type = schema->arguments()[i + 1].type();
    }
    result.args.push_back(reader.Read((*args)[i], type, Subscript("args", i)));
  }
  return result;
}

Json Parse(const std::string& path) {
  const auto limit_depth = [&path](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxDepth) Fail(path, "the JSON is nested too deeply");
    return true;
  };
  try {
    return Json::parse(ReadFile(path), limit_depth);
  } catch (const Json::exception& error) {
    const std::string message = error.what();  // "[json.exception.kind.number] text"
    Fail(path, "invalid JSON: " + message.substr(message.find(' ') + 1));
  }
}

}  // namespace

std::vector<Case> ReadCaseFile(const std::string& path, const Model& model) {
  const Json json = Parse(path);
  const bool many = json.is_array();
  if (many && json.empty()) Fail(path, "the list holds no case");
  const ValueReader reader(path);
  std::vector<Case> cases;
  for (size_t i = 0; i < (many ? json.size() : 1); ++i) {
    const std::string name = many ? Subscript(path, i) : path;
    try {
      cases.push_back(ReadCase(many ? json[i] : json, reader, model));
    } catch (const std::runtime_error& error) {
      Fail(name, error.what());
    }
    cases.back().name = name;
  }
  return cases;
}

}  // namespace ptmobile::testing
