// Gives PyTorch's checks the same messages in less code. Its own macros build each message where
// the check stands, with a function for every list of argument types. These pass the arguments to
// one.
#ifndef PTMOBILE_STUBS_MESSAGES_H_
#define PTMOBILE_STUBS_MESSAGES_H_

#include <c10/util/Exception.h>

#include <cstdarg>
#include <cstdint>
#include <string>
#include <type_traits>

namespace ptmobile::internal::message {

// What an argument is passed as. A message's kinds are a string of these.
enum Kind : char {
  kText = 't',       // const char*
  kString = 's',     // const std::string*
  kInteger = 'i',    // long long
  kUnsigned = 'u',   // unsigned long long
  kPrintable = 'p',  // Printable
  kCheck = 'c',      // const char*: the condition of a check that has no message
  kAssertion = 'a',  // const char*: the condition of an internal assertion
};

struct Printable {
  void (*print)(std::ostream&, uintptr_t);
  uintptr_t address;
};

template <class T>
constexpr Kind KindOf() {
  if (std::is_same_v<std::decay_t<const T>, const char*>) return kText;
  if (std::is_same_v<T, std::string>) return kString;
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, wchar_t>) {
    if (sizeof(T) > 1 && sizeof(T) <= 8) return std::is_signed_v<T> ? kInteger : kUnsigned;
  }
  return kPrintable;
}

template <Kind... kinds>
inline constexpr char kKinds[] = {kinds..., 0};

template <class T>
void Print(std::ostream& out, uintptr_t address) {
  c10::detail::_str(out, *reinterpret_cast<const T*>(address));
}

template <class T>
C10_ALWAYS_INLINE auto Pass(const T& value) {
  if constexpr (KindOf<T>() == kText) {
    return static_cast<const char*>(value);
  } else if constexpr (KindOf<T>() == kString) {
    return &value;
  } else if constexpr (KindOf<T>() == kInteger) {
    return static_cast<long long>(value);
  } else if constexpr (KindOf<T>() == kUnsigned) {
    return static_cast<unsigned long long>(value);
  } else {
    return Printable{&Print<T>, reinterpret_cast<uintptr_t>(std::addressof(value))};
  }
}

std::string Join(const char* kinds, ...);
std::string JoinAt(const c10::SourceLocation& place, const char* kinds, va_list arguments);

template <class Error>
[[noreturn]] C10_NOINLINE void Throw(const char* file, uint32_t line, const char* kinds, ...) {
  const c10::SourceLocation place = {"a check", file, line};
  va_list arguments;
  va_start(arguments, kinds);
  std::string text = JoinAt(place, kinds, arguments);
  va_end(arguments);
  throw Error(place, std::move(text));
}

template <class Error>
class Failure {
 public:
  C10_ALWAYS_INLINE Failure(const char* file, uint32_t line, const char* condition)
      : file_(file), line_(line), condition_(condition) {}

  template <class... Args>
  [[noreturn]] C10_ALWAYS_INLINE void OfCheck(const Args&... args) const {
    if constexpr (sizeof...(args) == 0) {
      Throw<Error>(file_, line_, kKinds<kCheck>, condition_);
    } else {
      Throw<Error>(file_, line_, kKinds<KindOf<Args>()...>, Pass(args)...);
    }
  }

  template <class... Args>
  [[noreturn]] C10_ALWAYS_INLINE void OfAssertion(const Args&... args) const {
    Throw<Error>(file_, line_, kKinds<kAssertion, KindOf<Args>()...>, condition_, Pass(args)...);
  }

 private:
  const char* file_;
  uint32_t line_;
  const char* condition_;
};

}  // namespace ptmobile::internal::message

namespace c10 {

// More specialised than PyTorch's own, which is left with the cases that join nothing.
template <class First, class Second, class... Rest>
C10_ALWAYS_INLINE std::string str(const First& first, const Second& second, const Rest&... rest) {
  using namespace ptmobile::internal::message;
  return ptmobile::internal::message::Join(
      kKinds<KindOf<First>(), KindOf<Second>(), KindOf<Rest>()...>, Pass(first), Pass(second),
      Pass(rest)...);
}

}  // namespace c10

#undef TORCH_CHECK
#undef TORCH_CHECK_WITH_MSG
#undef TORCH_INTERNAL_ASSERT
#define PT_FAILURE(error, text) \
  ::ptmobile::internal::message::Failure<::c10::error>(__FILE__, __LINE__, text)
#define TORCH_CHECK(cond, ...)                     \
  if (C10_UNLIKELY(!(cond))) {                     \
    PT_FAILURE(Error, #cond).OfCheck(__VA_ARGS__); \
  }
#define TORCH_CHECK_WITH_MSG(error, cond, type, ...) \
  if (C10_UNLIKELY(!(cond))) {                       \
    PT_FAILURE(error, #cond).OfCheck(__VA_ARGS__);   \
  }
#define TORCH_INTERNAL_ASSERT(cond, ...)               \
  if (C10_UNLIKELY(!(cond))) {                         \
    PT_FAILURE(Error, #cond).OfAssertion(__VA_ARGS__); \
  }

#endif  // PTMOBILE_STUBS_MESSAGES_H_
