#include "runtime/elements/elements.h"

#include <cstdint>
#include <cstring>

namespace ptmobile::internal {
namespace {

// With the size a constant, each copy is one load and one store.
template <size_t kSize>
void GatherRow(const char* from, int64_t count, int64_t step, char* to) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, from + i * step, kSize);
}

void GatherRow(size_t element, const char* from, int64_t count, int64_t step, char* to) {
  if (step == static_cast<int64_t>(element)) {
    std::memcpy(to, from, count * element);
    return;
  }
  switch (element) {
    case 1:
      return GatherRow<1>(from, count, step, to);
    case 2:
      return GatherRow<2>(from, count, step, to);
    case 4:
      return GatherRow<4>(from, count, step, to);
    case 8:
      return GatherRow<8>(from, count, step, to);
    default:
      for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * element, from + i * step, element);
  }
}

// Copies the elements from `dimension` on, and gives the end of the copy.
char* Gather(const at::TensorBase& tensor, int64_t dimension, const char* from, char* to) {
  const size_t element = tensor.itemsize();
  const int64_t count = tensor.sizes()[dimension], step = tensor.strides()[dimension] * element;
  if (dimension + 1 == tensor.dim()) {
    GatherRow(element, from, count, step, to);
    return to + count * element;
  }
  for (int64_t i = 0; i < count; ++i) to = Gather(tensor, dimension + 1, from + i * step, to);
  return to;
}

// Negates a little-endian number.
void Negate(unsigned char* number, size_t size, bool is_integer) {
  if (is_integer) {
    uint64_t bits = 0;
    std::memcpy(&bits, number, size);
    bits = 0 - bits;
    std::memcpy(number, &bits, size);
  } else {
    number[size - 1] ^= 0x80;
  }
}

void Resolve(const at::TensorBase& tensor, unsigned char* copy) {
  const bool is_complex = c10::isComplexType(tensor.scalar_type());
  const bool is_integer = c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true);
  const size_t size = tensor.itemsize() / (is_complex ? 2 : 1);
  for (size_t part = 0, parts = tensor.nbytes() / size; part < parts; ++part) {
    const bool conjugated = tensor.is_conj() && is_complex && part % 2 == 1;
    if (tensor.is_neg() != conjugated) Negate(copy + part * size, size, is_integer);
  }
}

}  // namespace

bool HasPlainElements(const at::TensorBase& tensor) {
  return tensor.is_cpu() && tensor.layout() == c10::kStrided && !tensor.is_nested() &&
         !tensor._is_zerotensor();
}

void CopyElements(const at::TensorBase& tensor, void* to, c10::MemoryFormat format) {
  if (tensor.numel() == 0) return;
  if (tensor.is_contiguous(format) || tensor.is_contiguous()) {
    std::memcpy(to, tensor.const_data_ptr(), tensor.nbytes());
  } else {
    Gather(tensor, 0, static_cast<const char*>(tensor.const_data_ptr()), static_cast<char*>(to));
  }
  if (tensor.is_neg() || tensor.is_conj()) Resolve(tensor, static_cast<unsigned char*>(to));
}

}  // namespace ptmobile::internal
