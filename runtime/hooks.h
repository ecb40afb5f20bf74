// What generated code, PyTorch's kernels and our own C++ ask of each other. Private.
#pragma once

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

}  // namespace ptmobile::internal
