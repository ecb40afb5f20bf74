// Turns exceptions into the C API's statuses and messages. Private.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "runtime/ptmobile.h"

namespace ptmobile::c {

// Any other exception is PTMOBILE_FAILED, or PTMOBILE_OUT_OF_MEMORY.
struct Failure : std::runtime_error {
  Failure(ptmobile_status status, const std::string& text) : runtime_error(text), status(status) {}
  ptmobile_status status;
};

[[noreturn]] void Refuse(const std::string& message);  // With PTMOBILE_INVALID_ARGUMENT.
[[noreturn]] void RefuseNull(const char* name);

// Records the exception that is being handled as this thread's last error.
ptmobile_status Report() noexcept;

template <typename T>
T* NotNull(T* pointer, const char* name) {
  if (pointer == nullptr) RefuseNull(name);
  return pointer;
}

// An empty array may be null.
template <typename T>
T* NotNull(T* array, size_t count, const char* name) {
  return count == 0 ? array : NotNull(array, name);
}

// Runs the body of a function of the API.
template <typename Body>
ptmobile_status Enter(const Body& body) noexcept {
  try {
    body();
    return PTMOBILE_OK;
  } catch (...) {
    return Report();
  }
}

// The same, for a function that gives a new handle to what `make` returns.
template <typename Handle, typename Make>
ptmobile_status Give(Handle** handle, const Make& make) noexcept {
  if (handle != nullptr) *handle = nullptr;
  return Enter([&] {
    NotNull(handle, "the pointer for the result");
    *handle = new Handle{make()};
  });
}

}  // namespace ptmobile::c
