#include "runtime/android/tensors.h"

#include <ATen/ops/from_blob.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <vector>

#include "runtime/elements/elements.h"

namespace ptmobile::android {
namespace {

using c10::MemoryFormat;

// In the order of the `jniCode` of DType and of MemoryFormat, which start at 1.
constexpr c10::ScalarType kDtypes[] = {at::kByte, at::kChar,   at::kInt,  at::kFloat,
                                       at::kLong, at::kDouble, at::kBool, at::kHalf};
constexpr MemoryFormat kFormats[] = {MemoryFormat::Contiguous, MemoryFormat::ChannelsLast,
                                     MemoryFormat::ChannelsLast3d};

// On Android a direct buffer of Java's own is on the app's heap, which is capped. A result of up to
// this size takes one all the same, since that costs less than tracking native memory.
constexpr jsize kMostOnJavaHeap = 4096;

// 0 for a value that Java lacks.
template <typename T, size_t N>
jint CodeOf(const T (&values)[N], T value) {
  const T* const found = std::find(values, values + N, value);
  return found == values + N ? 0 : found - values + 1;
}

struct Java {
  static const Java& Get(JNIEnv* env) {
    static const Java java{env};
    return java;
  }

  JNIEnv* env;
  Class tensor{env, "org/pytorch/Tensor"};
  jfieldID shape = tensor.Field(env, "shape", "[J");
  jmethodID dtype = tensor.Method(env, "dtypeJniCode", "()I");
  jmethodID format = tensor.Method(env, "memoryFormatJniCode", "()I");
  jmethodID data = tensor.Method(env, "getRawDataBuffer", "()Ljava/nio/Buffer;");
  jmethodID allocate = tensor.Static(env, "allocateByteBuffer", "(I)Ljava/nio/ByteBuffer;");
  Class results{env, "org/pytorch/Results"};
  jmethodID new_tensor =
      results.Static(env, "tensor", "(Ljava/nio/ByteBuffer;[JIIJ)Lorg/pytorch/Tensor;");
  Class buffer{env, "java/nio/Buffer"};
  jmethodID is_read_only = buffer.Method(env, "isReadOnly", "()Z");
  Class list{env, "java/util/ArrayList"};
  jmethodID new_list = list.Method(env, "<init>", "()V");
  jmethodID add = list.Method(env, "add", "(Ljava/lang/Object;)Z");
};

std::vector<int64_t> ReadShape(JNIEnv* env, jobject tensor) {
  const auto array = static_cast<jlongArray>(env->GetObjectField(tensor, Java::Get(env).shape));
  std::vector<int64_t> shape(env->GetArrayLength(array));
  env->GetLongArrayRegion(array, 0, shape.size(), reinterpret_cast<jlong*>(shape.data()));
  return Checked(env, std::move(shape));
}

// Tensor.java checks the same, but with a product that wraps around at 32 bits.
void CheckCapacity(JNIEnv* env, at::IntArrayRef shape, jlong capacity) {
  int64_t count = 1;
  bool overflowed = false;
  for (const int64_t size : shape) overflowed |= __builtin_mul_overflow(count, size, &count);
  if (overflowed || count != capacity) {
    ThrowIllegalArgument(env, c10::str("A tensor of shape ", shape, " does not fit its buffer of ",
                                       capacity, " elements"));
  }
}

// Empty for a contiguous tensor.
std::vector<int64_t> Strides(JNIEnv* env, at::IntArrayRef shape, MemoryFormat format) {
  if (format == MemoryFormat::Contiguous) return {};
  // PyTorch also takes one sample with no batch dimension.
  const size_t rank = format == MemoryFormat::ChannelsLast ? 4 : 5;
  if (shape.size() != rank && shape.size() != rank - 1) {
    ThrowIllegalArgument(env, c10::str("A tensor of shape ", shape, " cannot be ", format));
  }
  return rank == 4 ? c10::get_channels_last_strides_2d(shape)
                   : c10::get_channels_last_strides_3d(shape);
}

at::Tensor View(JNIEnv* env, c10::DataPtr data, at::IntArrayRef shape, c10::ScalarType dtype,
                MemoryFormat format) {
  const std::vector<int64_t> strides = Strides(env, shape, format);
  at::TensorMaker maker = at::for_blob(data.get(), shape);
  const c10::DeleterFnPtr deleter = data.get_deleter();
  maker.options(dtype).target_device(at::kCPU).context(data.release_context(), deleter);
  if (!strides.empty()) maker.strides(strides);
  return maker.make_tensor();
}

// Kernels take a bool's byte to be 0 or 1.
void CheckBools(JNIEnv* env, const void* data, size_t count) {
  const auto* const bytes = static_cast<const unsigned char*>(data);
  if (std::all_of(bytes, bytes + count, [](unsigned char byte) { return byte <= 1; })) return;
  ThrowIllegalArgument(env, "The buffer of a bool tensor holds a byte that is neither 0 nor 1");
}

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

void DropOwner(void* owner) { delete static_cast<SharedObject*>(owner); }

c10::DataPtr Copy(const void* data, size_t bytes) {
  void* const copy = c10::alloc_cpu(bytes);
  if (bytes > 0) std::memcpy(copy, data, bytes);
  return {copy, copy, c10::free_cpu, at::kCPU};
}

}  // namespace

const SharedObject& TensorWrapper::Keep(jobject buffer) {
  const Java& java = Java::Get(env_);
  if (!buffers_) buffers_ = Share(env_, Checked(env_, env_->NewObject(java.list, java.new_list)));
  Checked(env_, env_->CallBooleanMethod(buffers_.get(), java.add, buffer));
  return buffers_;
}

at::Tensor TensorWrapper::Wrap(jobject tensor) {
  RequireNotNull(env_, tensor, "A tensor");
  const Java& java = Java::Get(env_);
  const Frame frame(env_);
  const c10::ScalarType dtype = kDtypes[Checked(env_, env_->CallIntMethod(tensor, java.dtype)) - 1];
  const MemoryFormat format = kFormats[Checked(env_, env_->CallIntMethod(tensor, java.format)) - 1];
  const std::vector<int64_t> shape = ReadShape(env_, tensor);
  const jobject buffer = Checked(env_, env_->CallObjectMethod(tensor, java.data));
  const jlong capacity = env_->GetDirectBufferCapacity(buffer);
  CheckCapacity(env_, shape, capacity);

  // An operator may write to its input, which can be a read-only mapping, and ARM faults on some
  // unaligned loads.
  void* const address = env_->GetDirectBufferAddress(buffer);
  const size_t element = c10::elementSize(dtype);
  if (dtype == at::kBool) CheckBools(env_, address, capacity);
  if (Checked(env_, env_->CallBooleanMethod(buffer, java.is_read_only)) ||
      reinterpret_cast<uintptr_t>(address) % element != 0) {
    return View(env_, Copy(address, capacity * element), shape, dtype, format);
  }
  c10::DataPtr data(address, new SharedObject(Keep(buffer)), DropOwner, at::kCPU);
  return View(env_, std::move(data), shape, dtype, format);
}

jobject ToJavaTensor(JNIEnv* env, const at::Tensor& tensor) {
  if (!tensor.defined()) ThrowIllegalArgument(env, "The result holds an undefined tensor");
  const c10::ScalarType dtype = tensor.scalar_type();
  const jint dtype_code = CodeOf(kDtypes, dtype);
  if (dtype_code == 0) {
    ThrowIllegalArgument(env, c10::str("The result holds a tensor of dtype ", dtype,
                                       ", which Java lacks. Convert it in the model."));
  }
  if (!internal::HasPlainElements(tensor)) {
    ThrowIllegalArgument(env, "The result holds a tensor whose elements are not in plain memory");
  }
  // In the order of PyTorch's own binding, for a tensor that is in several formats at once.
  MemoryFormat format = MemoryFormat::Contiguous;
  for (const MemoryFormat other : {MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d}) {
    if (tensor.is_contiguous(other)) format = other;
  }

  const Java& java = Java::Get(env);
  Frame frame(env);
  const uint64_t count = ArrayLength(env, tensor.numel());
  const jsize bytes = ArrayLength(env, count * tensor.itemsize());
  std::unique_ptr<void, Free> memory;
  jobject buffer;
  if (bytes <= kMostOnJavaHeap) {
    buffer = Checked(env, env->CallStaticObjectMethod(java.tensor, java.allocate, bytes));
  } else {
    memory.reset(std::malloc(bytes));
    if (!memory) throw std::bad_alloc();
    buffer = Checked(env, env->NewDirectByteBuffer(memory.get(), bytes));
  }
  internal::CopyElements(tensor, env->GetDirectBufferAddress(buffer), format);

  const at::IntArrayRef sizes = tensor.sizes();
  const jlongArray shape = Checked(env, env->NewLongArray(sizes.size()));
  env->SetLongArrayRegion(shape, 0, sizes.size(), reinterpret_cast<const jlong*>(sizes.data()));
  Check(env);
  const jobject result =
      Checked(env, env->CallStaticObjectMethod(java.results, java.new_tensor, buffer, shape,
                                               dtype_code, CodeOf(kFormats, format),
                                               reinterpret_cast<jlong>(memory.get())));
  static_cast<void>(memory.release());
  return frame.Return(result);
}

extern "C" JNIEXPORT void Java_org_pytorch_Results_free(JNIEnv*, jclass, jlong memory) {
  std::free(reinterpret_cast<void*>(memory));
}

}  // namespace ptmobile::android
