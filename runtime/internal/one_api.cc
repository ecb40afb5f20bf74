// Stops a program in which two shared objects both export the API. No linker objects to that, and
// every call would go to the first, which lacks the operators of the second's models.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#ifdef __ANDROID__
#include <android/log.h>
#endif

namespace ptmobile::internal {
namespace {

// ptmobile::Model's move assignment. No program takes its address, so none has a stand-in for it.
constexpr char kApiSymbol[] = "_ZN8ptmobile5ModelaSEOS0_";

constexpr char kMessage[] =
    "error: %s and %s both export the PyTorch API, so every call would go to the first.\n"
    "  Fix: merge their registries into one pt_selective_library, or leave \"api\" out of the "
    "exports of one.\n";

// Finds the file that `file`, or the program if it is null, takes the API from.
bool FindExporter(const char* file, Dl_info& exporter) {
  void* const handle = dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
  const void* const symbol = handle == nullptr ? nullptr : dlsym(handle, kApiSymbol);
  if (handle != nullptr) dlclose(handle);
  dlerror();  // Leaves no failure behind for the program to read.
  return symbol != nullptr && dladdr(symbol, &exporter) != 0;
}

__attribute__((constructor)) void CheckOneApi() {
  Dl_info self, own, first;
  if (dladdr(kMessage, &self) == 0 || !FindExporter(self.dli_fname, own) ||
      own.dli_fbase != self.dli_fbase || !FindExporter(nullptr, first) ||
      first.dli_fbase == self.dli_fbase) {
    return;
  }
#ifdef __ANDROID__
  __android_log_print(ANDROID_LOG_FATAL, "ptmobile", kMessage, first.dli_fname, self.dli_fname);
#endif
  std::fprintf(stderr, kMessage, first.dli_fname, self.dli_fname);
  std::abort();
}

}  // namespace
}  // namespace ptmobile::internal
