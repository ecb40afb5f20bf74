// Ends a call early when another thread asks for that. Private.
#pragma once

#include <torch/csrc/jit/mobile/code.h>

#include "runtime/model.h"

namespace ptmobile::internal {

// While it lives, this thread's call obeys `cancellation`. If that is null, a call that a custom
// operator makes goes on obeying the one of the call around it.
class CancellationScope {
 public:
  explicit CancellationScope(const Cancellation* cancellation);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  const Cancellation* const outer_;
};

void ThrowIfCancelled();

// Makes the code check before each operator, and in each turn of a loop.
void MakeCancellable(torch::jit::mobile::Code& code);

}  // namespace ptmobile::internal
