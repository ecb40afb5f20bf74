// JNI calls that report failure as a C++ exception, and the way back to a Java exception.
#pragma once

#include <jni.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace ptmobile::android {

// Thrown while a Java exception is pending. That one is what the caller in Java gets.
struct Pending {};

inline void Check(JNIEnv* env) {
  if (env->ExceptionCheck()) throw Pending();
}

// For the result of a JNI call: `Checked(env, env->CallIntMethod(...))`.
template <typename T>
T Checked(JNIEnv* env, T result) {
  Check(env);
  return result;
}

[[noreturn]] void ThrowIllegalArgument(JNIEnv* env, std::string_view message);

[[noreturn]] void ThrowCancellation(JNIEnv* env, std::string_view message);

// Throws a NullPointerException that says `what` is null, if it is.
void RequireNotNull(JNIEnv* env, jobject object, const char* what);

// Makes the C++ exception that is being handled a pending Java exception.
void Translate(JNIEnv* env) noexcept;

// Runs the body of a native method. No C++ exception leaves it.
template <typename Body>
std::invoke_result_t<Body> Enter(JNIEnv* env, Body body) noexcept {
  try {
    return body();
  } catch (...) {
    Translate(env);
    return std::invoke_result_t<Body>();
  }
}

// A class, kept for the life of the process. Look it up under a native method, for its loader.
class Class {
 public:
  Class(JNIEnv* env, const char* name);

  operator jclass() const { return class_; }
  jfieldID Field(JNIEnv* env, const char* name, const char* type) const;
  jmethodID Method(JNIEnv* env, const char* name, const char* type) const;
  jmethodID Static(JNIEnv* env, const char* name, const char* type) const;

 private:
  jclass class_;
};

// Drops the local references that are made while it lives. Old Androids allow only 512.
class Frame {
 public:
  explicit Frame(JNIEnv* env);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  // Ends the frame, and moves one reference to the frame around it.
  jobject Return(jobject result);

 private:
  JNIEnv* env_;
};

// A global reference, which any thread may drop.
using SharedObject = std::shared_ptr<std::remove_pointer_t<jobject>>;
SharedObject Share(JNIEnv* env, jobject object);

// A count as the length of a Java array, or an exception if it is too large for one.
jsize ArrayLength(JNIEnv* env, uint64_t count);

std::string FromBytes(JNIEnv* env, jobject bytes);
jobject ToBytes(JNIEnv* env, std::string_view bytes);

// These take and give standard UTF-8.
std::string FromString(JNIEnv* env, jobject text);
jobject ToString(JNIEnv* env, std::string_view text);

}  // namespace ptmobile::android
