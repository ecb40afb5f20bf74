#include "runtime/android/jvm.h"

#include <c10/util/Exception.h>

#include <cstdint>
#include <exception>
#include <new>

namespace ptmobile::android {
namespace {

constexpr jint kFrameCapacity = 16;
constexpr char kOutOfMemory[] = "java/lang/OutOfMemoryError";

struct Text {
  static const Text& Get(JNIEnv* env) {
    static const Text text{env};
    return text;
  }

  JNIEnv* env;
  Class marshal{env, "org/pytorch/Marshal"};
  jmethodID encode = marshal.Static(env, "bytes", "(Ljava/lang/String;)[B");
  jmethodID decode = marshal.Static(env, "text", "([B)Ljava/lang/String;");
};

// Not ThrowNew, for which a message that is not modified UTF-8 is fatal.
[[noreturn]] void Throw(JNIEnv* env, const char* class_name, std::string_view message) {
  const Frame frame(env);
  const jobject text = ToString(env, message);
  const jclass type = Checked(env, env->FindClass(class_name));
  const jmethodID make = Checked(env, env->GetMethodID(type, "<init>", "(Ljava/lang/String;)V"));
  env->Throw(static_cast<jthrowable>(Checked(env, env->NewObject(type, make, text))));
  throw Pending();
}

jobject NewGlobal(JNIEnv* env, jobject object) {
  const jobject global = Checked(env, env->NewGlobalRef(object));
  if (global == nullptr) throw std::bad_alloc();
  return global;
}

void DropGlobal(JavaVM* vm, jobject object) {
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) == JNI_OK) {
    env->DeleteGlobalRef(object);
    return;
  }
  // A custom operator may hand a tensor to a thread of its own.
#ifdef __ANDROID__
  if (vm->AttachCurrentThread(&env, nullptr) != JNI_OK) return;
#else
  if (vm->AttachCurrentThread(reinterpret_cast<void**>(&env), nullptr) != JNI_OK) return;
#endif
  env->DeleteGlobalRef(object);
  vm->DetachCurrentThread();
}

}  // namespace

void ThrowIllegalArgument(JNIEnv* env, std::string_view message) {
  Throw(env, "java/lang/IllegalArgumentException", message);
}

void ThrowCancellation(JNIEnv* env, std::string_view message) {
  Throw(env, "java/util/concurrent/CancellationException", message);
}

void RequireNotNull(JNIEnv* env, jobject object, const char* what) {
  if (object != nullptr) return;
  Throw(env, "java/lang/NullPointerException", std::string(what) + " is null");
}

void Translate(JNIEnv* env) noexcept {
  if (env->ExceptionCheck()) return;
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      Throw(env, kOutOfMemory, "PyTorch ran out of native memory");
    } catch (const c10::Error& error) {
      Throw(env, "java/lang/RuntimeException", error.what_without_backtrace());
    } catch (const std::exception& error) {
      Throw(env, "java/lang/RuntimeException", error.what());
    } catch (...) {
      Throw(env, "java/lang/RuntimeException", "A C++ exception that is not a std::exception");
    }
  } catch (const Pending&) {
  } catch (...) {
    if (const jclass type = env->FindClass(kOutOfMemory)) env->ThrowNew(type, "In native code");
  }
}

Class::Class(JNIEnv* env, const char* name) {
  const Frame frame(env);
  class_ = static_cast<jclass>(NewGlobal(env, Checked(env, env->FindClass(name))));
}

jfieldID Class::Field(JNIEnv* env, const char* name, const char* type) const {
  return Checked(env, env->GetFieldID(class_, name, type));
}

jmethodID Class::Method(JNIEnv* env, const char* name, const char* type) const {
  return Checked(env, env->GetMethodID(class_, name, type));
}

jmethodID Class::Static(JNIEnv* env, const char* name, const char* type) const {
  return Checked(env, env->GetStaticMethodID(class_, name, type));
}

Frame::Frame(JNIEnv* env) : env_(env) {
  if (env->PushLocalFrame(kFrameCapacity) == JNI_OK) return;
  Check(env);
  throw std::bad_alloc();
}

Frame::~Frame() {
  if (env_ != nullptr) env_->PopLocalFrame(nullptr);
}

jobject Frame::Return(jobject result) {
  JNIEnv* const env = env_;
  env_ = nullptr;
  return env->PopLocalFrame(result);
}

SharedObject Share(JNIEnv* env, jobject object) {
  JavaVM* vm = nullptr;
  env->GetJavaVM(&vm);
  return {NewGlobal(env, object), [vm](jobject global) { DropGlobal(vm, global); }};
}

jsize ArrayLength(JNIEnv* env, uint64_t count) {
  if (count > INT32_MAX) {
    ThrowIllegalArgument(env, "The result is too large for Java, whose limit is 2 GiB");
  }
  return static_cast<jsize>(count);
}

std::string FromBytes(JNIEnv* env, jobject bytes) {
  const auto array = static_cast<jbyteArray>(bytes);
  std::string result(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, result.size(), reinterpret_cast<jbyte*>(result.data()));
  return Checked(env, std::move(result));
}

jobject ToBytes(JNIEnv* env, std::string_view bytes) {
  const jsize length = ArrayLength(env, bytes.size());
  const jbyteArray array = Checked(env, env->NewByteArray(length));
  env->SetByteArrayRegion(array, 0, length, reinterpret_cast<const jbyte*>(bytes.data()));
  return Checked(env, array);
}

std::string FromString(JNIEnv* env, jobject text) {
  const Text& java = Text::Get(env);
  const Frame frame(env);
  return FromBytes(env, Checked(env, env->CallStaticObjectMethod(java.marshal, java.encode, text)));
}

jobject ToString(JNIEnv* env, std::string_view text) {
  const Text& java = Text::Get(env);
  Frame frame(env);
  const jobject bytes = ToBytes(env, text);
  return frame.Return(Checked(env, env->CallStaticObjectMethod(java.marshal, java.decode, bytes)));
}

}  // namespace ptmobile::android
