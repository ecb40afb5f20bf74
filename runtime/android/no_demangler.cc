// Keeps libc++abi's demangler out of the archive. Its only use there is to spell the type of an
// uncaught exception, which is then printed in its mangled form.

#include <cstddef>

extern "C" __attribute__((weak)) char* __cxa_demangle(const char*, char*, size_t*, int* status) {
  constexpr int kNotAValidName = -2;
  if (status != nullptr) *status = kNotAValidName;
  return nullptr;
}
