// The state that PyTorch needs while a model loads or runs. Private.
#pragma once

#include <c10/core/InferenceMode.h>
#include <caffe2/utils/threadpool/thread_pool_guard.h>

#include <optional>

namespace ptmobile::internal {

enum class Mode { kInference, kTraining, kTrainingWithoutGraph };

// While it lives, this thread is in the given mode, the thread pool is not replaced, and
// PyTorch's process-wide choice of whether to free weights after prepacking is the one given.
// Guards that agree on that choice overlap, and others take turns. A guard inside another on the
// same thread keeps the outer one's choice.
class CallGuard {
 public:
  CallGuard(Mode mode, bool keep_original_weights);
  CallGuard(const CallGuard&) = delete;
  CallGuard& operator=(const CallGuard&) = delete;
  ~CallGuard();

 private:
  c10::InferenceMode inference_mode_;
  // The interpreter turns this on around each instruction, and leaves it on if one throws.
  const bool record_function_was_enabled_;
  std::optional<caffe2::_NoPThreadPoolGuard> one_thread_;
};

// Waits for the guards that exist to end, and holds back new ones until it is done. XNNPACK and
// QNNPACK use the pool through a bare pointer, and resizing frees it.
void ResizeThreadPool(int count);

}  // namespace ptmobile::internal
