// Converts between org.pytorch.Tensor and at::Tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include "runtime/android/jvm.h"

namespace ptmobile::android {

// Wraps the tensors of one call around their Java buffers. A model may store its input, so the
// buffers stay alive for as long as any of those tensors does.
class TensorWrapper {
 public:
  explicit TensorWrapper(JNIEnv* env) : env_(env) {}

  at::Tensor Wrap(jobject tensor);

 private:
  const SharedObject& Keep(jobject buffer);

  JNIEnv* const env_;
  // A list, since a call can have more tensors than Android has global references.
  SharedObject buffers_;
};

// A copy, which is freed once Java has collected it. No later call, and no destroy(), can change
// it.
jobject ToJavaTensor(JNIEnv* env, const at::Tensor& tensor);

}  // namespace ptmobile::android
