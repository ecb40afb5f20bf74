// C++17 over the C API, with owners and exceptions. See docs/c-api.md.
//
// All of it is compiled into your program, so it suits any compiler and standard library, needs
// none of PyTorch's headers, and throws no exception across the library's boundary.
#ifndef PTMOBILE_HPP_
#define PTMOBILE_HPP_

#include <complex>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ptmobile.h"

namespace ptm {

class Error : public std::runtime_error {
 public:
  Error(ptmobile_status status, const char* message) : runtime_error(message), status_(status) {}
  ptmobile_status status() const { return status_; }

 private:
  ptmobile_status status_;
};

// Throws if a function of the C API failed.
inline void Check(ptmobile_status status) {
  if (status != PTMOBILE_OK) throw Error(status, ptmobile_last_error());
}

namespace detail {

// Calls a function of the C API, and gives what it writes through its last parameter.
template <typename Result, typename Function, typename... Arguments>
Result Get(Function function, Arguments... arguments) {
  Result result{};
  Check(function(arguments..., &result));
  return result;
}

template <typename T>
constexpr ptmobile_dtype DtypeOf() {
  if constexpr (std::is_same_v<T, float>) return PTMOBILE_FLOAT32;
  else if constexpr (std::is_same_v<T, double>) return PTMOBILE_FLOAT64;
  else if constexpr (std::is_same_v<T, uint8_t>) return PTMOBILE_UINT8;
  else if constexpr (std::is_same_v<T, int8_t>) return PTMOBILE_INT8;
  else if constexpr (std::is_same_v<T, int16_t>) return PTMOBILE_INT16;
  else if constexpr (std::is_same_v<T, int32_t>) return PTMOBILE_INT32;
  else if constexpr (std::is_same_v<T, int64_t>) return PTMOBILE_INT64;
  else if constexpr (std::is_same_v<T, bool>) return PTMOBILE_BOOL8;
  else if constexpr (std::is_same_v<T, std::complex<float>>) return PTMOBILE_COMPLEX64;
  else if constexpr (std::is_same_v<T, std::complex<double>>) return PTMOBILE_COMPLEX128;
  else static_assert(sizeof(T) == 0, "a tensor has no dtype for this type of element");
}

}  // namespace detail

using Shape = std::vector<int64_t>;

// An argument or a result. Copies share their contents.
class Value {
 public:
  Value() : Value(Make(ptmobile_value_new_none)) {}
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  Value(T number) : Value(Number(number)) {}
  Value(const std::string& text)
      : Value(Make(ptmobile_value_new_string, text.data(), text.size())) {}
  Value(const char* text) : Value(std::string(text)) {}

  static Value Tuple(const std::vector<Value>& items) {
    return Make(ptmobile_value_new_tuple, Handles(items).data(), items.size());
  }
  static Value List(const std::vector<Value>& items) {
    return Make(ptmobile_value_new_list, Handles(items).data(), items.size());
  }
  static Value Dict(const std::vector<std::pair<Value, Value>>& entries) {
    std::vector<ptmobile_value*> keys, items;
    for (const auto& [key, item] : entries) {
      keys.push_back(key.handle());
      items.push_back(item.handle());
    }
    return Make(ptmobile_value_new_dict, keys.data(), items.data(), entries.size());
  }

  // A tensor that takes over the vector. Move the vector in, and nothing is copied.
  template <typename T>
  static Value Tensor(std::vector<T> elements, const Shape& shape) {
    auto owner = std::make_unique<std::vector<T>>(std::move(elements));
    const auto release = [](void* context) { delete static_cast<std::vector<T>*>(context); };
    auto* const handle = detail::Get<ptmobile_value*>(
        ptmobile_value_wrap_tensor, detail::DtypeOf<T>(), shape.data(), nullptr, shape.size(),
        owner->data(), owner->size() * sizeof(T), +release, owner.get());
    static_cast<void>(owner.release());
    return Adopt(handle);
  }

  // A tensor over `count` elements of yours, which must outlive it, the model and its results.
  template <typename T>
  static Value View(T* elements, size_t count, const Shape& shape) {
    return Make(ptmobile_value_wrap_tensor, detail::DtypeOf<T>(), shape.data(), nullptr,
                shape.size(), elements, count * sizeof(T), nullptr, nullptr);
  }

  // Takes over a handle from the C API.
  static Value Adopt(ptmobile_value* handle) { return Value(Owner(handle, ptmobile_value_free)); }
  ptmobile_value* handle() const { return handle_.get(); }

  ptmobile_kind kind() const { return ptmobile_value_kind(handle()); }

  // These throw on a value of another kind.
  bool ToBool() const { return detail::Get<bool>(ptmobile_value_get_bool, handle()); }
  int64_t ToInt() const { return detail::Get<int64_t>(ptmobile_value_get_int, handle()); }
  double ToDouble() const { return detail::Get<double>(ptmobile_value_get_double, handle()); }
  std::string ToString() const {
    const char* data = nullptr;
    const size_t length = detail::Get<size_t>(ptmobile_value_get_string, handle(), &data);
    return std::string(data, length);
  }

  // For a tuple, a list or a dict.
  size_t size() const { return detail::Get<size_t>(ptmobile_value_get_count, handle()); }
  Value operator[](size_t index) const { return Part(ptmobile_value_get_item, index); }
  Value key(size_t index) const { return Part(ptmobile_value_get_key, index); }

  // A tensor where it lies, with no copy. Its pointers live as long as this value.
  ptmobile_tensor tensor() const {
    return detail::Get<ptmobile_tensor>(ptmobile_value_get_tensor, handle());
  }
  Shape shape() const {
    const ptmobile_tensor description = tensor();
    return Shape(description.shape, description.shape + description.rank);
  }

  // A copy of a tensor's elements, in row-major order. T must be its dtype.
  template <typename T>
  std::vector<T> ToVector() const {
    // A std::vector<bool> holds bits.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    std::vector<Stored> elements(static_cast<size_t>(tensor().count));
    Check(ptmobile_value_copy_tensor(handle(), detail::DtypeOf<T>(), elements.data(),
                                     elements.size() * sizeof(Stored)));
    if constexpr (std::is_same_v<T, Stored>) return elements;
    else return std::vector<T>(elements.begin(), elements.end());
  }

 private:
  friend class Model;
  using Owner = std::shared_ptr<ptmobile_value>;

  explicit Value(Owner handle) : handle_(std::move(handle)) {}

  template <typename Function, typename... Arguments>
  static Value Make(Function function, Arguments... arguments) {
    return Adopt(detail::Get<ptmobile_value*>(function, arguments...));
  }

  template <typename T>
  static Value Number(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      return Make(ptmobile_value_new_bool, number);
    } else if constexpr (std::is_integral_v<T>) {
      return Make(ptmobile_value_new_int, static_cast<int64_t>(number));
    } else {
      return Make(ptmobile_value_new_double, static_cast<double>(number));
    }
  }

  template <typename Function>
  Value Part(Function get, size_t index) const {
    return Make(ptmobile_value_share, detail::Get<const ptmobile_value*>(get, handle(), index));
  }

  static std::vector<ptmobile_value*> Handles(const std::vector<Value>& values) {
    std::vector<ptmobile_value*> handles;
    for (const Value& value : values) handles.push_back(value.handle());
    return handles;
  }

  Owner handle_;
};

// Ends the calls that it is given to, which then throw an Error with PTMOBILE_CANCELLED.
class Cancellation {
 public:
  void Cancel() { ptmobile_cancel(handle()); }
  ptmobile_cancellation* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<ptmobile_cancellation> handle_{
      detail::Get<ptmobile_cancellation*>(ptmobile_cancellation_new), ptmobile_cancellation_free};
};

struct LoadOptions {
  bool keep_original_weights = false;
  std::vector<std::string> extra_files;
};

// Each member is the function of ptmobile.h with the like name. Copies share one model.
class Model {
 public:
  static Model FromFile(const std::string& path, const LoadOptions& options = {}) {
    return Load(options, ptmobile_model_from_file, path.c_str());
  }
  static Model FromMemory(const void* data, size_t size, const LoadOptions& options = {}) {
    return Load(options, ptmobile_model_from_memory, data, size);
  }

  static std::vector<std::string> MissingOperators(const std::string& path) {
    return Strings(Value::Make(ptmobile_missing_operators_of_file, path.c_str()));
  }
  static std::vector<std::string> MissingOperators(const void* data, size_t size) {
    return Strings(Value::Make(ptmobile_missing_operators_of_memory, data, size));
  }

  static void SetThreadCount(int count) { Check(ptmobile_set_thread_count(count)); }
  static int ThreadCount() { return detail::Get<int32_t>(ptmobile_get_thread_count); }
  static const char* Selection() { return ptmobile_selection(); }

  Value Call(const std::string& method, const std::vector<Value>& arguments,
             const Cancellation* cancellation = nullptr) const {
    return Value::Make(ptmobile_model_call, handle(), method.c_str(),
                       Value::Handles(arguments).data(), arguments.size(),
                       cancellation == nullptr ? nullptr : cancellation->handle());
  }
  Value forward(const std::vector<Value>& arguments) const { return Call("forward", arguments); }

  std::vector<std::string> Methods() const {
    return Strings(Value::Make(ptmobile_model_methods, handle()));
  }

  std::map<std::string, std::string> ExtraFiles() const {
    const Value dict = Value::Make(ptmobile_model_extra_files, handle());
    std::map<std::string, std::string> files;
    for (size_t i = 0; i < dict.size(); ++i) files[dict.key(i).ToString()] = dict[i].ToString();
    return files;
  }

  ptmobile_model* handle() const { return handle_.get(); }

 private:
  explicit Model(ptmobile_model* handle) : handle_(handle, ptmobile_model_free) {}

  template <typename Function, typename... Source>
  static Model Load(const LoadOptions& options, Function load, Source... source) {
    std::vector<const char*> names;
    for (const std::string& name : options.extra_files) names.push_back(name.c_str());
    ptmobile_load_options plain = {0, names.data(), names.size()};
    if (options.keep_original_weights) plain.flags |= PTMOBILE_KEEP_ORIGINAL_WEIGHTS;
    return Model(detail::Get<ptmobile_model*>(load, source..., &plain));
  }

  static std::vector<std::string> Strings(const Value& list) {
    std::vector<std::string> texts;
    for (size_t i = 0; i < list.size(); ++i) texts.push_back(list[i].ToString());
    return texts;
  }

  std::shared_ptr<ptmobile_model> handle_;
};

}  // namespace ptm

#endif  // PTMOBILE_HPP_
