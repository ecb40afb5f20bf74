// The native methods of NativePeer.java, Cancellation.java and PyTorchAndroid.java.

#include <c10/core/InferenceMode.h>

#include <new>
#include <string>
#include <utility>
#include <vector>

#include "runtime/android/jvm.h"
#include "runtime/android/values.h"
#include "runtime/model.h"

namespace ptmobile::android {
namespace {

constexpr jsize kChunkBytes = 64 << 10;

jlong Own(Model model) { return reinterpret_cast<jlong>(new Model(std::move(model))); }

void SetBytes(JNIEnv* env, jobjectArray array, size_t index, std::string_view bytes) {
  const Frame frame(env);
  env->SetObjectArrayElement(array, index, ToBytes(env, bytes));
  Check(env);
}

// A model's bytes in a direct buffer or in a byte[], for as long as this lives.
class Memory {
 public:
  Memory(JNIEnv* env, jobject source, jint offset) : env_(env) {
    static const Class bytes(env, "[B");
    if (env->IsInstanceOf(source, bytes)) {
      array_ = static_cast<jbyteArray>(source);
      start_ = Checked(env, env->GetByteArrayElements(array_, nullptr));
      if (start_ == nullptr) throw std::bad_alloc();
    } else {
      start_ = static_cast<jbyte*>(env->GetDirectBufferAddress(source));
    }
    data_ = start_ + offset;
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (array_ != nullptr) env_->ReleaseByteArrayElements(array_, start_, JNI_ABORT);
  }

  const void* data() const { return data_; }

 private:
  JNIEnv* const env_;
  jbyteArray array_ = nullptr;
  jbyte* start_;
  const jbyte* data_;
};

// Calls `load` with the options, and replaces each name in `extra_files` with that file's contents.
template <typename Function>
jlong Load(JNIEnv* env, jobjectArray extra_files, const Function& load) {
  LoadOptions options;
  for (jsize i = 0; i < env->GetArrayLength(extra_files); ++i) {
    const Frame frame(env);
    const jobject name = Checked(env, env->GetObjectArrayElement(extra_files, i));
    options.extra_files.push_back(FromBytes(env, name));
  }
  Model model = load(options);
  for (size_t i = 0; i < options.extra_files.size(); ++i) {
    const auto found = model.ExtraFiles().find(options.extra_files[i]);
    const bool absent = found == model.ExtraFiles().end();
    SetBytes(env, extra_files, i, absent ? std::string_view("") : found->second);
  }
  return Own(std::move(model));
}

jlong LoadStream(JNIEnv* env, jobject stream, jint expected_bytes) {
  static const Class input_stream(env, "java/io/InputStream");
  static const jmethodID read = input_stream.Method(env, "read", "([B)I");
  const jbyteArray chunk = Checked(env, env->NewByteArray(kChunkBytes));
  std::vector<jbyte> bytes;
  bytes.reserve(expected_bytes);
  for (jint count; (count = Checked(env, env->CallIntMethod(stream, read, chunk))) >= 0;) {
    const size_t start = bytes.size();
    bytes.resize(start + count);
    env->GetByteArrayRegion(chunk, 0, count, bytes.data() + start);
    Check(env);
  }
  return Own(Model::FromMemory(bytes.data(), bytes.size()));
}

jobjectArray ToArray(JNIEnv* env, const std::vector<std::string>& names) {
  static const Class bytes(env, "[B");
  const jobjectArray array = Checked(env, env->NewObjectArray(names.size(), bytes, nullptr));
  for (size_t i = 0; i < names.size(); ++i) SetBytes(env, array, i, names[i]);
  return array;
}

const c10::FunctionSchema* FindMethod(JNIEnv* env, const Model& model, const std::string& name) {
  try {
    return model.Schema(name);
  } catch (const Error& error) {
    ThrowIllegalArgument(env, error.what());
  }
}

// Null for a null Cancellation.java.
const Cancellation* Unwrap(JNIEnv* env, jobject cancellation) {
  if (cancellation == nullptr) return nullptr;
  static const Class type(env, "org/pytorch/Cancellation");
  static const jfieldID address = type.Field(env, "address", "J");
  return reinterpret_cast<const Cancellation*>(env->GetLongField(cancellation, address));
}

jobject Call(JNIEnv* env, const Model& model, const std::string& method, jobjectArray inputs,
             const Cancellation* cancellation) {
  // The inputs are made in the mode that the model runs in.
  const c10::InferenceMode inference_mode;
  const c10::FunctionSchema* const schema = FindMethod(env, model, method);
  try {
    return ToJavaValue(env,
                       model.Call(method, FromJavaArguments(env, inputs, schema), cancellation));
  } catch (const Error& error) {
    if (cancellation == nullptr || !cancellation->cancelled()) throw;
    ThrowCancellation(env, error.what());
  }
}

}  // namespace

extern "C" {

JNIEXPORT jlong Java_org_pytorch_NativePeer_loadFile(JNIEnv* env, jclass, jbyteArray path,
                                                     jobjectArray extra_files) {
  return Enter(env, [&] {
    return Load(env, extra_files, [&](const LoadOptions& options) {
      return Model::FromFile(FromBytes(env, path), options);
    });
  });
}

JNIEXPORT jlong Java_org_pytorch_NativePeer_loadMemory(JNIEnv* env, jclass, jobject source,
                                                       jint offset, jint size,
                                                       jobjectArray extra_files) {
  return Enter(env, [&] {
    return Load(env, extra_files, [&](const LoadOptions& options) {
      return Model::FromMemory(Memory(env, source, offset).data(), size, options);
    });
  });
}

JNIEXPORT jlong Java_org_pytorch_NativePeer_loadStream(JNIEnv* env, jclass, jobject stream,
                                                       jint expected_bytes) {
  return Enter(env, [&] { return LoadStream(env, stream, expected_bytes); });
}

JNIEXPORT void Java_org_pytorch_NativePeer_free(JNIEnv*, jclass, jlong model) {
  delete reinterpret_cast<Model*>(model);
}

JNIEXPORT jobjectArray Java_org_pytorch_NativePeer_findMissing(JNIEnv* env, jclass,
                                                               jbyteArray path) {
  return Enter(env, [&] { return ToArray(env, Model::MissingOperators(FromBytes(env, path))); });
}

JNIEXPORT jobjectArray Java_org_pytorch_NativePeer_findMissingInMemory(JNIEnv* env, jclass,
                                                                       jobject source, jint offset,
                                                                       jint size) {
  return Enter(env, [&] {
    return ToArray(env, Model::MissingOperators(Memory(env, source, offset).data(), size));
  });
}

JNIEXPORT jobject Java_org_pytorch_NativePeer_call(JNIEnv* env, jobject, jlong model,
                                                   jbyteArray method, jobjectArray inputs,
                                                   jobject cancellation) {
  return Enter(env, [&] {
    return Call(env, *reinterpret_cast<const Model*>(model), FromBytes(env, method), inputs,
                Unwrap(env, cancellation));
  });
}

JNIEXPORT jlong Java_org_pytorch_Cancellation_create(JNIEnv* env, jclass) {
  return Enter(env, [] { return reinterpret_cast<jlong>(new Cancellation); });
}

JNIEXPORT void Java_org_pytorch_Cancellation_set(JNIEnv*, jobject, jlong cancellation) {
  reinterpret_cast<Cancellation*>(cancellation)->Cancel();
}

JNIEXPORT void Java_org_pytorch_Cancellation_free(JNIEnv*, jclass, jlong cancellation) {
  delete reinterpret_cast<Cancellation*>(cancellation);
}

JNIEXPORT void Java_org_pytorch_PyTorchAndroid_nativeSetNumThreads(JNIEnv* env, jclass,
                                                                   jint count) {
  Enter(env, [&] { Model::SetThreadCount(count); });
}

}  // extern "C"

}  // namespace ptmobile::android
