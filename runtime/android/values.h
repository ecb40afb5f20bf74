// Converts between org.pytorch.IValue and c10::IValue.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

#include <vector>

#include "runtime/android/jvm.h"

namespace ptmobile::android {

// The arguments in an IValue[]. Java's lists and dicts have no element type: they take theirs from
// the method's schema, or if that is null, from their elements.
std::vector<c10::IValue> FromJavaArguments(JNIEnv* env, jobjectArray arguments,
                                           const c10::FunctionSchema* schema);

jobject ToJavaValue(JNIEnv* env, const c10::IValue& value);

}  // namespace ptmobile::android
