// The native method of TensorImageUtils.java: PyTorch's conversion of a camera frame, behind the
// checks that it lacks.

#include <algorithm>
#include <cstdint>

#include "runtime/android/jvm.h"

// The conversion is private to its file. That file's own registration is left out: it would make
// loading this library initialise TensorImageUtils, which loads this library.
#define JNI_OnLoad UnusedOnLoad
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wwrite-strings"
#include "android/pytorch_android_torchvision/src/main/cpp/pytorch_vision_jni.cpp"
#pragma GCC diagnostic pop
#undef JNI_OnLoad

namespace ptmobile::android {
namespace {

// Keeps the products in the conversion within an int.
constexpr jint kMaxSide = 1 << 14;

struct Pixel {
  int64_t x, y;
};

// The last column and row that the conversion reads. It steps through the frame from a corner of
// the crop, and a quarter turn with a tensor that is not square can take it off the frame.
Pixel FarthestPixel(JNIEnv* env, Pixel frame, jint degrees, Pixel tensor) {
  for (const int64_t side : {frame.x, frame.y, tensor.x, tensor.y}) {
    if (side < 1 || side > kMaxSide) {
      ThrowIllegalArgument(env, "A side of the image or the tensor is not from 1 to 16384");
    }
  }
  const auto turned = [&](Pixel size) { return degrees % 180 ? Pixel{size.y, size.x} : size; };
  Pixel crop = turned(frame);
  if (tensor.x * crop.y <= tensor.y * crop.x) {
    crop.x = tensor.x * crop.y / tensor.y;
  } else {
    crop.y = tensor.y * crop.x / tensor.x;
  }
  const int64_t step = crop.x / tensor.x;
  crop = turned(crop);

  const auto farthest = [&](int64_t side, int64_t cropped, int64_t count, bool backwards) {
    const int64_t first = (side - cropped) / 2 + (backwards ? cropped - 1 : 0);
    const int64_t last = first + (backwards ? -step : step) * (count - 1);
    if (std::min(first, last) < 0 || std::max(first, last) >= side) {
      ThrowIllegalArgument(env,
                           "PyTorch's conversion would read outside the image, at this "
                           "rotation and tensor size. Use a square tensor, or no rotation.");
    }
    return std::max(first, last);
  };
  return {farthest(frame.x, crop.x, tensor.x, degrees == 180 || degrees == 270),
          farthest(frame.y, crop.y, tensor.y, degrees == 90 || degrees == 180)};
}

// -1 for a buffer that is not direct. Older versions of Android give its capacity all the same.
jlong DirectCapacity(JNIEnv* env, jobject buffer) {
  return env->GetDirectBufferAddress(buffer) == nullptr ? -1 : env->GetDirectBufferCapacity(buffer);
}

void CheckPlane(JNIEnv* env, jobject plane, jint row_stride, jint pixel_stride, Pixel last) {
  RequireNotNull(env, plane, "A plane's buffer");
  const int64_t end = last.y * row_stride + last.x * pixel_stride;
  if (row_stride < 0 || pixel_stride < 0 || end >= DirectCapacity(env, plane)) {
    ThrowIllegalArgument(env, "A plane's buffer is not direct, or is too small for its image");
  }
}

void CheckOutput(JNIEnv* env, jobject output, jint offset, Pixel tensor) {
  static const Class buffer(env, "java/nio/Buffer");
  static const jmethodID is_read_only = buffer.Method(env, "isReadOnly", "()Z");
  if (offset < 0 || offset + 3 * tensor.x * tensor.y > DirectCapacity(env, output) ||
      Checked(env, env->CallBooleanMethod(output, is_read_only))) {
    ThrowIllegalArgument(env,
                         "The output needs a direct, writable buffer, with room for the "
                         "tensor after an offset that is not negative");
  }
}

}  // namespace

extern "C" JNIEXPORT void
Java_org_pytorch_torchvision_TensorImageUtils_00024NativePeer_imageYUV420CenterCropToFloatBuffer(
    JNIEnv* env, jclass type, jobject y, jint y_row_stride, jint y_pixel_stride, jobject u,
    jobject v, jint uv_row_stride, jint uv_pixel_stride, jint width, jint height, jint degrees,
    jint tensor_width, jint tensor_height, jfloatArray mean, jfloatArray deviation, jobject output,
    jint offset, jint format) {
  Enter(env, [&] {
    const Pixel tensor{tensor_width, tensor_height};
    const Pixel last = FarthestPixel(env, {width, height}, degrees, tensor);
    CheckPlane(env, y, y_row_stride, y_pixel_stride, last);
    for (const jobject plane : {u, v}) {
      CheckPlane(env, plane, uv_row_stride, uv_pixel_stride, {last.x / 2, last.y / 2});
    }
    CheckOutput(env, output, offset, tensor);
    pytorch_vision_jni::imageYUV420CenterCropToFloatBuffer(
        env, type, y, y_row_stride, y_pixel_stride, u, v, uv_row_stride, uv_pixel_stride, width,
        height, degrees, tensor_width, tensor_height, mean, deviation, output, offset, format);
  });
}

}  // namespace ptmobile::android
