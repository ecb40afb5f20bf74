#include "runtime/testing/npy.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/testing/files.h"

namespace ptmobile::testing {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

struct Header {
  c10::ScalarType dtype = c10::ScalarType::Undefined;
  bool big_endian = false;
  std::optional<bool> fortran_order;
  std::optional<std::vector<int64_t>> shape;
};

[[noreturn]] void ThrowUnsupported(const std::string& dtype) {
  throw std::runtime_error("the array has " + dtype +
                           ". Save booleans, integers, floats or complex numbers.");
}

// Parses a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header Parse() {
    Require(Accept("{"));
    while (!Accept("}")) {
      const std::string_view key = String();
      Require(Accept(":"));
      if (key == "descr") {
        Dtype();
      } else if (key == "fortran_order") {
        header_.fortran_order = Accept("True");
        Require(*header_.fortran_order || Accept("False"));
      } else {
        Require(key == "shape");
        Shape();
      }
      Accept(",");
    }
    Require(header_.dtype != c10::ScalarType::Undefined && header_.fortran_order.has_value() &&
            header_.shape.has_value());
    return header_;
  }

 private:
  static void Require(bool condition) {
    if (!condition) throw std::runtime_error("the .npy header is malformed");
  }

  bool Accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (rest_.substr(0, token.size()) != token) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view String() {
    const char quote = Accept("'") ? '\'' : '"';
    Require(quote == '\'' || Accept("\""));
    const size_t end = rest_.find(quote);
    Require(end != rest_.npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void Dtype() {
    using T = c10::ScalarType;
    static constexpr std::pair<std::string_view, T> kDtypes[] = {
        {"b1", T::Bool},         {"i1", T::Char},          {"i2", T::Short},  {"i4", T::Int},
        {"i8", T::Long},         {"u1", T::Byte},          {"u2", T::UInt16}, {"u4", T::UInt32},
        {"u8", T::UInt64},       {"f2", T::Half},          {"f4", T::Float},  {"f8", T::Double},
        {"c8", T::ComplexFloat}, {"c16", T::ComplexDouble}};
    if (Accept("[")) ThrowUnsupported("a structured dtype");
    const std::string_view text = String();
    const size_t start = text.find_first_of("<>|=") == 0 ? 1 : 0;
    for (const auto& [code, dtype] : kDtypes) {
      if (text.substr(start) != code) continue;
      header_.dtype = dtype;
      header_.big_endian = text[0] == '>';
      return;
    }
    ThrowUnsupported("the dtype '" + std::string(text) + "'");
  }

  void Shape() {
    Require(Accept("("));
    header_.shape = std::vector<int64_t>();
    while (!Accept(")")) {
      int64_t size = -1;
      const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size).ptr;
      Require(size >= 0);
      rest_.remove_prefix(end - rest_.data());
      header_.shape->push_back(size);
      Accept("L");  // Python 2 wrote this suffix.
      Accept(",");
    }
  }

  std::string_view rest_;
  Header header_;
};

// Removes the header from the front of `file`.
Header TakeHeader(std::string_view& file) {
  if (file.substr(0, 6) != "\x93NUMPY") {
    throw std::runtime_error("this is not a .npy file. Write it with numpy.save.");
  }
  const auto take = [&file](size_t count) {
    if (count > file.size()) throw std::runtime_error("the file is truncated in its header");
    const std::string_view taken = file.substr(0, count);
    file.remove_prefix(count);
    return taken;
  };
  const int version = static_cast<uint8_t>(take(8)[6]);
  if (version < 1 || version > 3) {
    throw std::runtime_error("the .npy version is " + std::to_string(version) + ", not 1 to 3");
  }
  const std::string_view length_bytes = take(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return HeaderParser(take(length)).Parse();
}

at::Tensor Parse(std::string_view file) {
  const Header header = TakeHeader(file);
  const std::vector<int64_t>& shape = *header.shape;
  const size_t item_size = c10::elementSize(header.dtype);

  std::vector<int64_t> strides(shape.size());
  int64_t extent = 1;  // Counts an empty dimension as one, as strides do.
  bool empty = false;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t dim = *header.fortran_order ? i : shape.size() - 1 - i;
    const int64_t size = std::max<int64_t>(shape[dim], 1);
    if (size > INT64_MAX / static_cast<int64_t>(item_size) / extent) {
      throw std::runtime_error("the shape in the .npy header is too large");
    }
    strides[dim] = extent;
    extent *= size;
    empty = empty || shape[dim] == 0;
  }
  const uint64_t needed = empty ? 0 : static_cast<uint64_t>(extent) * item_size;
  if (needed != file.size()) {
    throw std::runtime_error(
        std::string(needed > file.size() ? "the file is truncated" : "the file is too long") +
        ": its shape needs " + std::to_string(needed) + " bytes of data, and it has " +
        std::to_string(file.size()));
  }

  at::Tensor tensor(at::detail::empty_strided_cpu(shape, strides, header.dtype));
  if (empty) return tensor;
  char* const begin = static_cast<char*>(tensor.mutable_data_ptr());
  char* const end = std::copy(file.begin(), file.end(), begin);
  if (header.big_endian) {
    const size_t width = c10::isComplexType(header.dtype) ? item_size / 2 : item_size;
    for (char* number = begin; number != end; number += width) std::reverse(number, number + width);
  }
  if (header.dtype == c10::kBool) {
    std::replace_if(begin, end, [](char byte) { return byte != 0; }, 1);
  }
  return tensor;
}

}  // namespace

at::Tensor ReadNpy(const std::string& path) {
  const std::string contents = ReadFile(path);
  try {
    return Parse(contents);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(path + ": " + error.what());
  }
}

}  // namespace ptmobile::testing
