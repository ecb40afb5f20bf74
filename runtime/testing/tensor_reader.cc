#include "runtime/testing/tensor_reader.h"

#include <ATen/quantized/QTensorImpl.h>
#include <ATen/quantized/Quantizer.h>

#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace ptmobile::testing {
namespace {

template <typename T>
Element Load(const char* data, bool negate) {
  T number;
  std::memcpy(static_cast<void*>(&number), data, sizeof(T));
  if constexpr (std::is_integral_v<T>) {
    if (negate) number = static_cast<T>(0 - static_cast<uint64_t>(number));
    return {static_cast<double>(number), static_cast<uint64_t>(number)};
  } else if constexpr (c10::is_complex<T>::value) {
    const std::complex<double> value(static_cast<double>(number.real()),
                                     static_cast<double>(number.imag()));
    return {negate ? -value : value};
  } else {
    return {negate ? -static_cast<double>(number) : static_cast<double>(number)};
  }
}

Element Load(c10::ScalarType dtype, const char* data, bool negate) {
  using T = c10::ScalarType;
  switch (dtype) {
    case T::Bool: {
      const bool value = *data != 0;
      return {static_cast<double>(value), value};
    }
    case T::Byte:
    case T::QUInt8:
      return Load<uint8_t>(data, negate);
    case T::Char:
    case T::QInt8:
      return Load<int8_t>(data, negate);
    case T::Short:
      return Load<int16_t>(data, negate);
    case T::Int:
    case T::QInt32:
      return Load<int32_t>(data, negate);
    case T::Long:
      return Load<int64_t>(data, negate);
    case T::UInt16:
      return Load<uint16_t>(data, negate);
    case T::UInt32:
      return Load<uint32_t>(data, negate);
    case T::UInt64:
      return Load<uint64_t>(data, negate);
    case T::Half:
      return Load<c10::Half>(data, negate);
    case T::BFloat16:
      return Load<c10::BFloat16>(data, negate);
    case T::Float:
      return Load<float>(data, negate);
    case T::Double:
      return Load<double>(data, negate);
    case T::ComplexHalf:
      return Load<c10::complex<c10::Half>>(data, negate);
    case T::ComplexFloat:
      return Load<c10::complex<float>>(data, negate);
    case T::ComplexDouble:
      return Load<c10::complex<double>>(data, negate);
    default:
      throw std::runtime_error(std::string("a tensor of dtype ") + c10::toString(dtype) +
                               " cannot be compared");
  }
}

std::vector<double> Values(const at::Tensor& tensor) {
  const TensorReader reader(tensor);
  std::vector<double> values;
  for (int64_t i = 0; i < tensor.numel(); ++i) values.push_back(reader.At(i).value.real());
  return values;
}

}  // namespace

TensorReader::TensorReader(const at::Tensor& tensor) : tensor_(tensor) {
  if (!tensor.is_cpu() || tensor.is_nested() || tensor.layout() != c10::kStrided ||
      tensor._is_zerotensor()) {
    throw std::runtime_error("only a dense tensor in CPU memory can be compared");
  }
  if (!tensor.is_quantized()) return;
  const at::QuantizerPtr quantizer =
      static_cast<at::QTensorImpl*>(tensor.unsafeGetTensorImpl())->quantizer();
  const c10::QScheme scheme = quantizer->qscheme();
  if (scheme == c10::kPerTensorAffine) {
    const auto& affine = static_cast<const at::PerTensorAffineQuantizer&>(*quantizer);
    scales_.push_back(affine.scale());
    zero_points_.push_back(static_cast<double>(affine.zero_point()));
  } else if (scheme == c10::kPerChannelAffine || scheme == c10::kPerChannelAffineFloatQParams) {
    const auto& affine = static_cast<const at::PerChannelAffineQuantizer&>(*quantizer);
    scales_ = Values(affine.scales());
    zero_points_ = Values(affine.zero_points());
    axis_ = affine.axis() < 0 ? affine.axis() + tensor.dim() : affine.axis();
  } else {
    throw std::runtime_error("only affine quantized tensors can be compared");
  }
}

Element TensorReader::At(int64_t position) const {
  const c10::IntArrayRef sizes = tensor_.sizes();
  const c10::IntArrayRef strides = tensor_.strides();
  int64_t offset = 0;
  size_t channel = 0;
  for (int64_t dim = tensor_.dim() - 1; dim >= 0; --dim) {
    const int64_t index = position % sizes[dim];
    position /= sizes[dim];
    offset += index * strides[dim];
    if (dim == axis_) channel = static_cast<size_t>(index);
  }
  const char* data = static_cast<const char*>(tensor_.const_data_ptr());
  Element element =
      Load(tensor_.scalar_type(), data + offset * tensor_.element_size(), tensor_.is_neg());
  if (tensor_.is_conj()) element.value = std::conj(element.value);
  if (tensor_.is_quantized()) {
    element.step = scales_.at(channel);
    element.value = (element.value.real() - zero_points_.at(channel)) * element.step;
  }
  return element;
}

std::vector<int64_t> TensorReader::Index(int64_t position) const {
  const c10::IntArrayRef sizes = tensor_.sizes();
  std::vector<int64_t> index(sizes.size());
  for (size_t dim = sizes.size(); dim-- > 0;) {
    index[dim] = position % sizes[dim];
    position /= sizes[dim];
  }
  return index;
}

}  // namespace ptmobile::testing
