// The native methods of NativePeer.java and PyTorchAndroid.java.

#include <c10/core/InferenceMode.h>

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

jlong LoadFile(JNIEnv* env, jbyteArray path, jobjectArray extra_files) {
  LoadOptions options;
  for (jsize i = 0; i < env->GetArrayLength(extra_files); ++i) {
    const Frame frame(env);
    const jobject name = Checked(env, env->GetObjectArrayElement(extra_files, i));
    options.extra_files.push_back(FromBytes(env, name));
  }
  Model model = Model::FromFile(FromBytes(env, path), options);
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

jobjectArray FindMissing(JNIEnv* env, jbyteArray path) {
  static const Class bytes(env, "[B");
  const std::vector<std::string> names = Model::MissingOperators(FromBytes(env, path));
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

jobject Call(JNIEnv* env, const Model& model, const std::string& method, jobjectArray inputs) {
  // Copying the result is a call to an operator too.
  const c10::InferenceMode inference_mode;
  const c10::FunctionSchema* const schema = FindMethod(env, model, method);
  return ToJavaValue(env, model.Call(method, FromJavaArguments(env, inputs, schema)));
}

}  // namespace

extern "C" {

JNIEXPORT jlong Java_org_pytorch_NativePeer_loadFile(JNIEnv* env, jclass, jbyteArray path,
                                                     jobjectArray extra_files) {
  return Enter(env, [&] { return LoadFile(env, path, extra_files); });
}

JNIEXPORT jlong Java_org_pytorch_NativePeer_loadBuffer(JNIEnv* env, jclass, jobject buffer) {
  return Enter(env, [&] {
    const jlong size = env->GetDirectBufferCapacity(buffer);
    return Own(Model::FromMemory(env->GetDirectBufferAddress(buffer), size));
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
  return Enter(env, [&] { return FindMissing(env, path); });
}

JNIEXPORT jobject Java_org_pytorch_NativePeer_call(JNIEnv* env, jobject, jlong model,
                                                   jbyteArray method, jobjectArray inputs) {
  return Enter(env, [&] {
    return Call(env, *reinterpret_cast<const Model*>(model), FromBytes(env, method), inputs);
  });
}

JNIEXPORT void Java_org_pytorch_PyTorchAndroid_nativeSetNumThreads(JNIEnv* env, jclass,
                                                                   jint count) {
  Enter(env, [&] { Model::SetThreadCount(count); });
}

}  // extern "C"

}  // namespace ptmobile::android
