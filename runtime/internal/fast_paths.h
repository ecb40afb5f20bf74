// How the fast paths are turned off and watched. Private.
#pragma once

namespace ptmobile::internal {

// A tracer sets this before it loads a model. Work then goes to PyTorch's own kernels wherever the
// runtime has them, so that the trace also serves a runtime without fast paths.
inline bool fast_paths_are_off = false;

enum class Outcome {
  kFast,       // It ran on a fast path.
  kDtype,      // The fast path does not take this dtype.
  kLayout,     // The tensor's elements do not lie side by side as the fast path needs.
  kMemory,     // The tensor's memory is the caller's, and has no spare bytes after it.
  kArguments,  // The fast path does not take these arguments.
};

// A profiler sets this. It is called on the thread that runs the model, at least once for each
// operator that has a fast path.
inline void (*fast_path_observer)(Outcome outcome) = nullptr;

// Tells the observer, and gives whether the fast path runs.
inline bool Report(Outcome outcome) {
  if (fast_path_observer != nullptr) fast_path_observer(outcome);
  return outcome == Outcome::kFast;
}

}  // namespace ptmobile::internal
