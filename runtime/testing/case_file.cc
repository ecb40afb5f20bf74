#include "runtime/testing/case_file.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/jit_type.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "runtime/testing/files.h"

namespace ptmobile::testing {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), bytes_(ReadFile(path)), rest_(bytes_) {}

  c10::IValue Value() {
    switch (const char kind = Take(1)[0]) {
      case 'N':
        return {};
      case 'T':
      case 'F':
        return kind == 'T';
      case 'i':
        return Number<int64_t>();
      case 'f':
        return Number<double>();
      case 'c':
        return Number<c10::complex<double>>();
      case 's':
        return std::string(Sized());
      case 'a':
        return Tensor();
      case 'l':
      case 't': {
        c10::impl::GenericList items(c10::AnyType::get());
        for (auto n = Number<int64_t>(); n > 0; --n) items.push_back(Value());
        if (kind == 'l') return items;
        return c10::ivalue::Tuple::create(items.vec());
      }
      case 'd': {
        c10::impl::GenericDict dict(c10::AnyType::get(), c10::AnyType::get());
        for (auto n = Number<int64_t>(); n > 0; --n) {
          c10::IValue key = Value();
          dict.insert(std::move(key), Value());
        }
        return dict;
      }
    }
    Refuse();
  }

 private:
  [[noreturn]] void Refuse() const {
    throw std::runtime_error(path_ + ": this is not a file of cases as the build writes them");
  }

  std::string_view Take(uint64_t size) {
    if (size > rest_.size()) Refuse();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  T Number() {
    T number;
    std::memcpy(static_cast<void*>(&number), Take(sizeof(T)).data(), sizeof(T));
    return number;
  }

  std::string_view Sized() { return Take(Number<uint64_t>()); }

  c10::ScalarType Dtype() {
    const std::string_view name = Sized();
    for (int i = 0; i < c10::NumScalarTypes; ++i) {
      if (name == c10::toString(c10::ScalarType(i))) return c10::ScalarType(i);
    }
    Refuse();
  }

  at::Tensor Tensor() {
    const c10::ScalarType dtype = Dtype();
    std::vector<int64_t> shape(Number<int64_t>());
    std::vector<int64_t> strides(shape.size());
    for (int64_t& size : shape) size = Number<int64_t>();
    for (int64_t& stride : strides) stride = Number<int64_t>();
    at::Tensor tensor(at::detail::empty_strided_cpu(shape, strides, dtype));
    const std::string_view data = Sized();
    if (data.size() != tensor.storage().nbytes()) Refuse();
    std::copy(data.begin(), data.end(), static_cast<char*>(tensor.mutable_data_ptr()));
    return tensor;
  }

  const std::string path_;
  const std::string bytes_;
  std::string_view rest_;
};

}  // namespace

std::vector<Case> ReadCaseFile(const std::string& path) {
  const c10::IValue rows = Reader(path).Value();
  std::vector<Case> cases;
  for (const c10::IValue& row : rows.toListRef()) {
    const auto& field = row.toTupleRef().elements();
    const auto& expected = field.at(3).toTupleRef().elements();
    cases.push_back({field.at(0).toStringRef(), field.at(1).toStringRef(),
                     field.at(2).toTupleRef().elements().vec(),
                     expected.empty() ? std::nullopt : std::make_optional(expected[0]),
                     field.at(4).toOptional<double>(), field.at(5).toOptional<double>(),
                     field.at(6).toBool(), field.at(7).toBool()});
  }
  return cases;
}

}  // namespace ptmobile::testing
