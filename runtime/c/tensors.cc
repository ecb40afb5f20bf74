#include "runtime/c/tensors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "runtime/c/status.h"
#include "runtime/c/values.h"
#include "runtime/elements/elements.h"

namespace ptmobile::c {
namespace {

// In the order of ptmobile_dtype, which starts at 1.
constexpr c10::ScalarType kDtypes[] = {
    at::kFloat, at::kDouble, at::kHalf, at::kBFloat16, at::kByte,         at::kChar,
    at::kShort, at::kInt,    at::kLong, at::kBool,     at::kComplexFloat, at::kComplexDouble};

// 0 for a dtype that the API lacks.
ptmobile_dtype CodeOf(c10::ScalarType dtype) {
  const auto* found = std::find(std::begin(kDtypes), std::end(kDtypes), dtype);
  return found == std::end(kDtypes) ? 0 : found - kDtypes + 1;
}

c10::ScalarType DtypeOf(ptmobile_dtype code) {
  if (code < 1 || code > static_cast<ptmobile_dtype>(std::size(kDtypes))) {
    Refuse(std::to_string(code) + " is not a ptmobile_dtype");
  }
  return kDtypes[code - 1];
}

// The size of an element, or of either half of a complex one.
size_t PartSize(c10::ScalarType dtype) {
  return c10::elementSize(dtype) / (c10::isComplexType(dtype) ? 2 : 1);
}

// The bytes from a tensor's first element to the end of its last. Null strides are row-major.
uint64_t Extent(c10::ScalarType dtype, at::IntArrayRef shape, const int64_t* strides) {
  int64_t count = 1, last = 0, bytes = 0;
  bool overflowed = false, empty = false;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0) Refuse(c10::str("the shape ", shape, " has a negative size"));
    if (strides != nullptr && strides[i] < 0) Refuse("a stride is negative");
    empty |= shape[i] == 0;
    const int64_t size = std::max<int64_t>(shape[i], 1);
    int64_t step = 0;
    overflowed |= __builtin_mul_overflow(count, size, &count);
    overflowed |= strides != nullptr && __builtin_mul_overflow(size - 1, strides[i], &step);
    overflowed |= __builtin_add_overflow(last, step, &last);
  }
  if (strides != nullptr) overflowed |= __builtin_add_overflow(last, 1, &count);
  overflowed |= __builtin_mul_overflow(count, c10::elementSize(dtype), &bytes);
  if (overflowed) Refuse(c10::str("a tensor of shape ", shape, " is too large"));
  return empty ? 0 : bytes;
}

void CheckBuffer(c10::ScalarType dtype, at::IntArrayRef shape, const int64_t* strides,
                 const void* data, size_t bytes) {
  const uint64_t needed = Extent(dtype, shape, strides);
  // With strides, the buffer may go on after the last element, as an image's last row does.
  if (strides != nullptr ? bytes < needed : bytes != needed) {
    Refuse(c10::str("a ", dtype, " tensor of shape ", shape, " takes ", needed,
                    " bytes, and the buffer has ", bytes));
  }
  NotNull(data, bytes, "the buffer");
}

at::Tensor Empty(c10::ScalarType dtype, at::IntArrayRef shape) {
  return at::detail::empty_cpu(shape, dtype);
}

// What a tensor over the caller's memory does when it is freed.
struct Loan {
  static void End(void* pointer) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(pointer));
    if (loan->release != nullptr) loan->release(loan->context);
  }

  void (*release)(void*) = nullptr;
  void* context = nullptr;
};

}  // namespace

std::string WhyUnreadable(const at::Tensor& tensor) {
  if (CodeOf(tensor.scalar_type()) == 0) {
    return c10::str("a tensor of dtype ", tensor.scalar_type());
  }
  return internal::HasPlainElements(tensor) ? ""
                                            : "a tensor whose elements are not in plain memory";
}

at::Tensor Resolved(const at::Tensor& tensor) {
  if (!tensor.is_neg() && !tensor.is_conj()) return tensor;
  at::Tensor copy = Empty(tensor.scalar_type(), tensor.sizes());
  internal::CopyElements(tensor, copy.mutable_data_ptr());
  return copy;
}

extern "C" {

ptmobile_status ptmobile_value_new_tensor(ptmobile_dtype code, const int64_t* sizes, size_t rank,
                                          const void* data, size_t bytes, Value** value) {
  return Give(value, [&] {
    const c10::ScalarType dtype = DtypeOf(code);
    const at::IntArrayRef shape(NotNull(sizes, rank, "the shape"), rank);
    CheckBuffer(dtype, shape, nullptr, data, bytes);
    at::Tensor tensor = Empty(dtype, shape);
    if (bytes > 0) std::memcpy(tensor.mutable_data_ptr(), data, bytes);
    return Value{PTMOBILE_TENSOR, std::move(tensor)};
  });
}

ptmobile_status ptmobile_value_wrap_tensor(ptmobile_dtype code, const int64_t* sizes,
                                           const int64_t* strides, size_t rank, void* data,
                                           size_t bytes, void (*release)(void*), void* context,
                                           Value** value) {
  Loan* loan = nullptr;
  const ptmobile_status status = Give(value, [&] {
    const c10::ScalarType dtype = DtypeOf(code);
    const at::IntArrayRef shape(NotNull(sizes, rank, "the shape"), rank);
    CheckBuffer(dtype, shape, strides, data, bytes);
    if (reinterpret_cast<uintptr_t>(data) % PartSize(dtype) != 0) {
      Refuse(c10::str("the buffer of a ", dtype, " tensor must be aligned to ", PartSize(dtype),
                      " bytes"));
    }
    at::TensorMaker maker = at::for_blob(data, shape);
    maker.options(dtype).target_device(at::kCPU).context(loan = new Loan, &Loan::End);
    if (strides != nullptr) maker.strides(at::IntArrayRef(strides, rank));
    return Value{PTMOBILE_TENSOR, maker.make_tensor()};
  });
  if (status == PTMOBILE_OK) *loan = {release, context};
  return status;
}

ptmobile_status ptmobile_value_get_tensor(const Value* value, ptmobile_tensor* description) {
  return Enter([&] {
    const at::Tensor& tensor = OfKind(value, PTMOBILE_TENSOR).leaf.toTensor();
    *NotNull(description, "the pointer for the result") = {
        CodeOf(tensor.scalar_type()), tensor.is_contiguous(),  tensor.sizes().size(),
        tensor.sizes().data(),        tensor.strides().data(), tensor.numel(),
        tensor.const_data_ptr()};
  });
}

ptmobile_status ptmobile_value_copy_tensor(const Value* value, ptmobile_dtype code, void* data,
                                           size_t bytes) {
  return Enter([&] {
    const at::Tensor& tensor = OfKind(value, PTMOBILE_TENSOR).leaf.toTensor();
    if (DtypeOf(code) != tensor.scalar_type()) {
      Refuse(c10::str("the tensor's dtype is ", tensor.scalar_type(), ", and not ", DtypeOf(code)));
    }
    CheckBuffer(tensor.scalar_type(), tensor.sizes(), nullptr, data, bytes);
    internal::CopyElements(tensor, data);
  });
}

}  // extern "C"

}  // namespace ptmobile::c
