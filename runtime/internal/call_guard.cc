#include "runtime/internal/call_guard.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stdexcept>

#include "runtime/internal/crowding.h"

namespace ptmobile::internal {
namespace {

// Admits calls and changes of process-wide state in order of arrival, so that none starves.
class Gate {
 public:
  static Gate& Get() {
    static Gate* const gate = new Gate;  // Never destroyed: threads may outlive main.
    return *gate;
  }

  void Enter(bool release_weights) {
    at::Context& context = at::globalContext();
    std::unique_lock<std::mutex> lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    while (ticket != serving_ || (inside_ > 0 && release_weights != release_weights_)) {
      changed_.wait(lock);
    }
    if (inside_++ == 0) {
      outside_release_weights_ = context.releaseWeightsWhenPrepacking();
      release_weights_ = release_weights;
      context.setReleaseWeightsWhenPrepacking(release_weights);
    }
    ServeNext();
  }

  void Leave() {
    std::lock_guard<std::mutex> lock(mutex_);
    if (--inside_ == 0) {
      at::globalContext().setReleaseWeightsWhenPrepacking(outside_release_weights_);
      changed_.notify_all();
    }
  }

  // Returns once nobody is inside. Nobody enters while the lock is held.
  std::unique_lock<std::mutex> Close() {
    std::unique_lock<std::mutex> lock(mutex_);
    const uint64_t ticket = next_ticket_++;
    while (ticket != serving_ || inside_ > 0) changed_.wait(lock);
    ServeNext();
    return lock;
  }

 private:
  void ServeNext() {
    ++serving_;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t next_ticket_ = 0;
  uint64_t serving_ = 0;
  int inside_ = 0;
  bool release_weights_ = true;
  bool outside_release_weights_ = true;
};

// More than one when a custom operator calls another model.
thread_local int guards_on_this_thread = 0;

}  // namespace

CallGuard::CallGuard(Mode mode, bool keep_original_weights)
    : inference_mode_(mode == Mode::kInference),
      record_function_was_enabled_(at::isRecordFunctionEnabled()) {
  c10::GradMode::set_enabled(mode == Mode::kTraining);  // inference_mode_ restores it.
  if (guards_on_this_thread == 0) Gate::Get().Enter(!keep_original_weights);
  ++guards_on_this_thread;
  if (IsCrowded()) one_thread_.emplace();
}

CallGuard::~CallGuard() {
  at::enableRecordFunction(record_function_was_enabled_);
  if (--guards_on_this_thread == 0) Gate::Get().Leave();
}

void ResizeThreadPool(int count) {
  if (guards_on_this_thread > 0) {
    throw std::runtime_error("an operator cannot change the thread count of its own call");
  }
  const std::unique_lock<std::mutex> closed = Gate::Get().Close();
  at::set_num_threads(count);
}

}  // namespace ptmobile::internal
