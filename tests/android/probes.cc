// Custom operators through which Java's tests see what the model sees.

#include <ATen/core/Tensor.h>
#include <sys/prctl.h>
#include <torch/library.h>

#include <chrono>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "runtime/model.h"

namespace {

// One huge page is larger than the growth that MemoryTest allows.
[[maybe_unused]] const int small_pages = prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);

std::vector<int64_t> Bytes(const std::string& text) {
  const auto* start = reinterpret_cast<const unsigned char*>(text.data());
  return {start, start + text.size()};
}

int64_t Fail(const std::string& kind) {
  if (kind == "memory") throw std::bad_alloc();
  if (kind == "number") throw 7;
  throw std::logic_error(kind + " \xff");
}

// Sets the first int of the tensor, and returns once another thread has set the second.
int64_t Block(const at::Tensor& flags) {
  int* const data = flags.mutable_data_ptr<int>();
  __atomic_store_n(&data[0], 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(&data[1], __ATOMIC_SEQ_CST) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return data[1];
}

c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>& Watched() {
  static c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl> watched(
      at::Tensor().getIntrusivePtr());
  return watched;
}

bool Watch(const at::Tensor& tensor) {
  Watched() = tensor.getIntrusivePtr();
  return true;
}

bool WatchedIsAlive() { return !Watched().expired(); }

int64_t Threads() { return ptmobile::Model::ThreadCount(); }

}  // namespace

TORCH_LIBRARY(probes, m) {
  m.def("bytes(str text) -> int[]", Bytes);
  m.def("fail(str kind) -> int", Fail);
  m.def("block(Tensor flags) -> int", Block);
  m.def("watch(Tensor tensor) -> bool", Watch);
  m.def("watched_is_alive() -> bool", WatchedIsAlive);
  m.def("threads() -> int", Threads);
}
