// What generated code, PyTorch's kernels and our own C++ ask of each other. Private.
#ifndef PTMOBILE_HOOKS_H_
#define PTMOBILE_HOOKS_H_

namespace ptmobile::internal {

// The JSON text of what this runtime holds. Generated for each runtime.
const char* SelectionJson();

// Reports to the tracer, if one is listening. `detail` is an overload or a dtype name.
enum class Event { kRootOperator, kOperator, kKernelDtype, kCustomClass, kBuildFeature };
using Listener = void (*)(Event event, const char* name, const char* detail);
extern Listener listener;

inline void Record(Event event, const char* name, const char* detail) {
  if (__builtin_expect(listener != nullptr, 0)) {
    listener(event, name, detail);
  }
}

// Records that the dtype switch named `tag` ran on `dtype`, a c10::ScalarType.
void RecordDtype(const char* tag, int dtype);

// Each throws an error that names what this runtime was built without, and the fix.
[[noreturn]] void MissingDtype(const char* tag, int dtype);
[[noreturn]] void MissingKernel(const char* name, const char* overload);
[[noreturn]] void MissingCode(const char* name);

}  // namespace ptmobile::internal

#endif  // PTMOBILE_HOOKS_H_
