#include "runtime/android/values.h"

#include <ATen/core/dynamic_type.h>
#include <ATen/core/jit_type.h>

#include <string>
#include <utility>

#include "runtime/android/tensors.h"
#include "runtime/internal/declared_types.h"
#include "runtime/internal/unscanned.h"

namespace ptmobile::android {
namespace {

using c10::IValue;
using c10::TypeKind;
using c10::TypePtr;
using internal::Contained;
using internal::KindOf;
using internal::TypeOf;
using Values = std::vector<IValue>;

// A list can hold itself, and the native stack has no guard that Java could turn into an exception.
constexpr int kMaxDepth = 64;

// IValue.java's TYPE_CODE constants.
enum Code {
  kNull = 1,
  kTensor,
  kBool,
  kLong,
  kDouble,
  kString,
  kTuple,
  kBoolList,
  kLongList,
  kDoubleList,
  kTensorList,
  kList,
  kStringKeyDict,
  kLongKeyDict,
};

#define IVALUE "Lorg/pytorch/IValue;"
#define TENSOR "Lorg/pytorch/Tensor;"

struct Java {
  static const Java& Get(JNIEnv* env) {
    static const Java java{env};
    return java;
  }

  JNIEnv* env;
  Class tensor{env, "org/pytorch/Tensor"};
  Class value{env, "org/pytorch/IValue"};
  jfieldID code = value.Field(env, "mTypeCode", "I");
  jfieldID data = value.Field(env, "mData", "Ljava/lang/Object;");
  jmethodID to_bool = value.Method(env, "toBool", "()Z");
  jmethodID to_long = value.Method(env, "toLong", "()J");
  jmethodID to_double = value.Method(env, "toDouble", "()D");
  jmethodID from_null = value.Static(env, "optionalNull", "()" IVALUE);
  jmethodID from_tensor = value.Static(env, "from", "(" TENSOR ")" IVALUE);
  jmethodID from_bool = value.Static(env, "from", "(Z)" IVALUE);
  jmethodID from_long = value.Static(env, "from", "(J)" IVALUE);
  jmethodID from_double = value.Static(env, "from", "(D)" IVALUE);
  jmethodID from_string = value.Static(env, "from", "(Ljava/lang/String;)" IVALUE);
  jmethodID from_tuple = value.Static(env, "tupleFrom", "([" IVALUE ")" IVALUE);
  jmethodID from_bools = value.Static(env, "listFrom", "([Z)" IVALUE);
  jmethodID from_longs = value.Static(env, "listFrom", "([J)" IVALUE);
  jmethodID from_doubles = value.Static(env, "listFrom", "([D)" IVALUE);
  jmethodID from_tensors = value.Static(env, "listFrom", "([" TENSOR ")" IVALUE);
  Class marshal{env, "org/pytorch/Marshal"};
  jmethodID items = marshal.Static(env, "items", "(" IVALUE ")[" IVALUE);
  jmethodID list = marshal.Static(env, "list", "([" IVALUE ")" IVALUE);
  jmethodID string_key_dict = marshal.Static(env, "stringKeyDict", "([" IVALUE ")" IVALUE);
  jmethodID long_key_dict = marshal.Static(env, "longKeyDict", "([" IVALUE ")" IVALUE);
};

void CheckDepth(JNIEnv* env, int depth) {
  if (depth <= kMaxDepth) return;
  ThrowIllegalArgument(
      env, "A value holds itself, or is nested more than " + std::to_string(kMaxDepth) + " deep");
}

class Reader {
 public:
  explicit Reader(JNIEnv* env) : env_(env), java_(Java::Get(env)), tensors_(env) {}

  // `type_at` gives the type that the method declares for an index.
  template <typename TypeAt>
  Values ReadAll(jobject array, int depth, TypeAt type_at) {
    return ForEach(array, [&](jobject item, size_t i) { return Read(item, type_at(i), depth); });
  }

 private:
  template <typename Convert>
  Values ForEach(jobject objects, Convert convert) {
    const auto array = static_cast<jobjectArray>(objects);
    Values values(env_->GetArrayLength(array));
    for (size_t i = 0; i < values.size(); ++i) {
      const Frame frame(env_);
      values[i] = convert(Checked(env_, env_->GetObjectArrayElement(array, i)), i);
    }
    return values;
  }

  IValue Read(jobject value, const TypePtr& type, int depth) {
    RequireNotNull(env_, value, "An IValue");
    CheckDepth(env_, depth);
    const jint code = env_->GetIntField(value, java_.code);
    if (code == kNull) return {};
    const jobject data = env_->GetObjectField(value, java_.data);
    RequireNotNull(env_, data, "The content of an IValue");
    const auto element = [&](size_t) { return Contained(type, TypeKind::ListType, 0); };
    const auto field = [&](size_t i) { return Contained(type, TypeKind::TupleType, i); };
    switch (code) {
      case kTensor:
        return tensors_.Wrap(data);
      case kBool:
        return Checked(env_, env_->CallBooleanMethod(value, java_.to_bool)) != JNI_FALSE;
      case kLong:
        return int64_t{Checked(env_, env_->CallLongMethod(value, java_.to_long))};
      case kDouble:
        return Checked(env_, env_->CallDoubleMethod(value, java_.to_double));
      case kString:
        return FromString(env_, data);
      case kTuple:
        return c10::ivalue::Tuple::create(ReadAll(data, depth + 1, field));
      case kBoolList:
        return List(Numbers<bool>(data, &JNIEnv::GetBooleanArrayRegion), element(0),
                    c10::BoolType::get());
      case kLongList:
        return List(Numbers<int64_t>(data, &JNIEnv::GetLongArrayRegion), element(0),
                    c10::IntType::get());
      case kDoubleList:
        return List(Numbers<double>(data, &JNIEnv::GetDoubleArrayRegion), element(0),
                    c10::FloatType::get());
      case kTensorList:
        return List(ForEach(data, [&](jobject tensor, size_t) { return tensors_.Wrap(tensor); }),
                    element(0), c10::TensorType::get());
      case kList:
        return List(ReadAll(data, depth + 1, element), element(0), c10::TensorType::get());
      case kStringKeyDict:
        return Dict(value, c10::StringType::get(), type, depth);
      case kLongKeyDict:
        return Dict(value, c10::IntType::get(), type, depth);
    }
    ThrowIllegalArgument(env_, "An IValue has the unknown type code " + std::to_string(code));
  }

  template <typename T, typename Array, typename Element>
  Values Numbers(jobject numbers, void (JNIEnv::*get)(Array, jsize, jsize, Element*)) {
    const auto array = static_cast<Array>(numbers);
    std::vector<Element> elements(env_->GetArrayLength(array));
    (env_->*get)(array, 0, elements.size(), elements.data());
    Check(env_);
    Values values;
    values.reserve(elements.size());
    for (const Element element : elements) values.emplace_back(static_cast<T>(element));
    return values;
  }

  // PyTorch checks a container's declared type and trusts its contents.
  void CheckElement(const IValue& element, const TypePtr& type) {
    if (TypeOf(element)->isSubtypeOf(*type)) return;
    ThrowIllegalArgument(env_, "A list or a dict holds a value of the wrong type, " +
                                   element.tagKind() + ", for the method that is called");
  }

  IValue List(Values elements, TypePtr type, const TypePtr& if_empty) {
    if (!type) type = elements.empty() ? if_empty : TypeOf(elements[0]);
    c10::impl::GenericList list(type);
    list.reserve(elements.size());
    for (IValue& element : elements) {
      CheckElement(element, type);
      list.push_back(std::move(element));
    }
    return list;
  }

  IValue Dict(jobject value, const TypePtr& key_type, const TypePtr& declared, int depth) {
    const jobject array =
        Checked(env_, env_->CallStaticObjectMethod(java_.marshal, java_.items, value));
    Values items = ReadAll(
        array, depth + 1, [&](size_t i) { return Contained(declared, TypeKind::DictType, i % 2); });
    TypePtr type = Contained(declared, TypeKind::DictType, 1);
    if (!type) type = items.empty() ? TypePtr(c10::TensorType::get()) : TypeOf(items[1]);
    c10::impl::GenericDict dict(key_type, type);
    for (size_t i = 0; i < items.size(); i += 2) {
      CheckElement(items[i + 1], type);
      internal::InsertPlainKey(dict, std::move(items[i]), std::move(items[i + 1]));
    }
    return dict;
  }

  JNIEnv* const env_;
  const Java& java_;
  TensorWrapper tensors_;
};

class Writer {
 public:
  explicit Writer(JNIEnv* env) : env_(env), java_(Java::Get(env)) {}

  jobject Write(const IValue& value, int depth) {
    CheckDepth(env_, depth);
    if (value.isNone()) return Make(java_.value, java_.from_null);
    if (value.isTensor()) {
      return Make(java_.value, java_.from_tensor, ToJavaTensor(env_, value.toTensor()));
    }
    if (value.isBool()) return Make(java_.value, java_.from_bool, jboolean{value.toBool()});
    if (value.isInt()) return Make(java_.value, java_.from_long, jlong{value.toInt()});
    if (value.isDouble()) return Make(java_.value, java_.from_double, value.toDouble());
    if (value.isString()) {
      return Make(java_.value, java_.from_string, ToString(env_, value.toStringRef()));
    }
    if (value.isTuple()) {
      const c10::ArrayRef<IValue> elements = value.toTupleRef().elements().asArrayRef();
      return Make(java_.value, java_.from_tuple, WriteAll(elements, depth + 1));
    }
    if (value.isList()) return List(value, depth);
    if (value.isGenericDict()) return Dict(value.toGenericDict(), depth);
    ThrowIllegalArgument(env_, "The result holds a value of type " + value.tagKind() +
                                   ", which Java lacks. Convert it in the model.");
  }

 private:
  template <typename... Arguments>
  jobject Make(jclass owner, jmethodID factory, Arguments... arguments) {
    return Checked(env_, env_->CallStaticObjectMethod(owner, factory, arguments...));
  }

  template <typename Convert>
  jobject ForEach(c10::ArrayRef<IValue> values, jclass type, Convert convert) {
    const jsize length = ArrayLength(env_, values.size());
    const jobjectArray array = Checked(env_, env_->NewObjectArray(length, type, nullptr));
    for (jsize i = 0; i < length; ++i) {
      const Frame frame(env_);
      env_->SetObjectArrayElement(array, i, convert(values[i]));
      Check(env_);
    }
    return array;
  }

  jobject WriteAll(c10::ArrayRef<IValue> values, int depth) {
    return ForEach(values, java_.value, [&](const IValue& value) { return Write(value, depth); });
  }

  template <typename T, typename Array, typename Element>
  jobject Numbers(c10::ArrayRef<IValue> values, Array (JNIEnv::*make)(jsize),
                  void (JNIEnv::*set)(Array, jsize, jsize, const Element*)) {
    const jsize length = ArrayLength(env_, values.size());
    std::vector<Element> elements;
    elements.reserve(length);
    for (const IValue& value : values) elements.push_back(value.to<T>());
    const Array array = Checked(env_, (env_->*make)(length));
    (env_->*set)(array, 0, length, elements.data());
    return Checked(env_, array);
  }

  jobject List(const IValue& list, int depth) {
    const c10::ArrayRef<IValue> values = list.toListRef();
    if (list.isBoolList()) {
      return Make(java_.value, java_.from_bools,
                  Numbers<bool>(values, &JNIEnv::NewBooleanArray, &JNIEnv::SetBooleanArrayRegion));
    }
    if (list.isIntList()) {
      return Make(java_.value, java_.from_longs,
                  Numbers<int64_t>(values, &JNIEnv::NewLongArray, &JNIEnv::SetLongArrayRegion));
    }
    if (list.isDoubleList()) {
      return Make(java_.value, java_.from_doubles,
                  Numbers<double>(values, &JNIEnv::NewDoubleArray, &JNIEnv::SetDoubleArrayRegion));
    }
    if (list.isTensorList()) {
      const auto convert = [&](const IValue& value) {
        return ToJavaTensor(env_, value.toTensor());
      };
      return Make(java_.value, java_.from_tensors, ForEach(values, java_.tensor, convert));
    }
    return Make(java_.marshal, java_.list, WriteAll(values, depth + 1));
  }

  jobject Dict(const c10::impl::GenericDict& dict, int depth) {
    const TypeKind key = KindOf(dict.keyType());
    if (key != TypeKind::StringType && key != TypeKind::IntType) {
      ThrowIllegalArgument(env_,
                           "The result holds a dict whose keys are neither str nor int, "
                           "which Java lacks. Convert it in the model.");
    }
    Values items;
    for (const auto& entry : dict) {
      items.push_back(entry.key());
      items.push_back(entry.value());
    }
    const jmethodID factory =
        key == TypeKind::IntType ? java_.long_key_dict : java_.string_key_dict;
    return Make(java_.marshal, factory, WriteAll(items, depth + 1));
  }

  JNIEnv* const env_;
  const Java& java_;
};

}  // namespace

Values FromJavaArguments(JNIEnv* env, jobjectArray arguments, const c10::FunctionSchema* schema) {
  RequireNotNull(env, arguments, "The array of inputs");
  return Reader(env).ReadAll(arguments, 0, [schema](size_t i) -> TypePtr {
    // The schema starts with `self`.
    const bool known = schema != nullptr && i + 1 < schema->arguments().size();
    return known ? schema->arguments()[i + 1].type() : nullptr;
  });
}

jobject ToJavaValue(JNIEnv* env, const IValue& value) { return Writer(env).Write(value, 0); }

}  // namespace ptmobile::android
