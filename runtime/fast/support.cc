#include "runtime/fast/support.h"

#include <ATen/Parallel.h>
#include <caffe2/utils/threadpool/pthreadpool-cpp.h>
#include <caffe2/utils/threadpool/thread_pool_guard.h>
#include <cpuinfo.h>

#include <atomic>
#include <exception>
#include <thread>

#include "runtime/internal/crowding.h"

namespace ptmobile::fast {
namespace {

using internal::Clock;

// A task of less costs more to hand over than it saves.
constexpr uint64_t kLeastTaskCost = 100'000;
// A thread that is done takes over another's tasks, so several each even out fast and slow cores.
constexpr size_t kTasksPerThread = 4;

struct Job {
  c10::function_ref<void(size_t)> task;
  std::thread::id caller = std::this_thread::get_id();
  Clock::time_point caller_done = Clock::now();
  Clock::duration longest_task{0};  // Of the caller's.
  std::atomic<bool> failed{false};
  std::exception_ptr error{};

  void Run(size_t index) {
    const caffe2::_NoPThreadPoolGuard no_nesting;
    try {
      task(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    if (std::this_thread::get_id() != caller) return;
    const Clock::time_point now = Clock::now();
    longest_task = std::max(longest_task, now - std::exchange(caller_done, now));
  }
};

}  // namespace

size_t CoreKind() {
  if constexpr (XNN_MAX_UARCH_TYPES == 1) return 0;
  const uint32_t kind = cpuinfo_get_current_uarch_index_with_default(0);
  return kind < XNN_MAX_UARCH_TYPES ? kind : 0;
}

size_t TaskCount(uint64_t cost) {
  if (cost < 2 * kLeastTaskCost || at::in_parallel_region()) return 1;
  const size_t threads = pthreadpool_get_threads_count(caffe2::pthreadpool_());
  if (threads == 1 || internal::IsCrowded()) return 1;
  const size_t count = std::min<uint64_t>(threads * kTasksPerThread, cost / kLeastTaskCost);
  return count > threads ? count / threads * threads : count;
}

void RunTasks(size_t count, bool spread, c10::function_ref<void(size_t)> task) {
  if (!spread || count < 2) {
    for (size_t index = 0; index < count; ++index) task(index);
    return;
  }
  Job job{task};
  const auto run = [](void* job, size_t index) { static_cast<Job*>(job)->Run(index); };
  pthreadpool_parallelize_1d(caffe2::pthreadpool_(), run, &job, count, /*flags=*/0);
  // A little core may take several times as long over its last task.
  const Clock::duration wait = Clock::now() - job.caller_done;
  if (wait > std::chrono::milliseconds(1) + 4 * job.longest_task) internal::NoteStall(wait);
  if (job.error) std::rethrow_exception(job.error);
}

void ForRanges(size_t count, uint64_t item_cost, c10::function_ref<void(size_t, size_t)> range) {
  const size_t tasks = std::min(count, TaskCount(count * item_cost));
  RunTasks(tasks, /*spread=*/true,
           [&](uint64_t task) { range(count * task / tasks, count * (task + 1) / tasks); });
}

bool HasSpareBytes(const at::TensorBase& tensor) {
  if (internal::HasSpareBytes(tensor.storage().data_ptr())) return true;
  const size_t end = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                      tensor.itemsize(), tensor.storage_offset());
  return end + XNN_EXTRA_BYTES <= tensor.storage().nbytes();
}

at::Tensor Readable(const at::Tensor& tensor, c10::MemoryFormat format) {
  if (tensor.is_contiguous(format) && HasSpareBytes(tensor)) return tensor;
  // The app may have set an allocator that leaves no spare bytes.
  c10::Storage storage(c10::Storage::use_byte_size_t(), tensor.nbytes(),
                       internal::AllocateReused(tensor.nbytes()));
  auto copy = c10::make_intrusive<c10::TensorImpl>(std::move(storage), c10::DispatchKey::CPU,
                                                   tensor.dtype());
  copy->set_sizes_contiguous(tensor.sizes());
  copy->empty_tensor_restride(format);
  return at::Tensor(std::move(copy)).copy_(tensor);
}

}  // namespace ptmobile::fast
