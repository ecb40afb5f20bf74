// What all fast paths share: XNNPACK's microkernels, threads, scratch memory, and the two ways in
// which a fast path comes before one of PyTorch's kernels.
#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>
#include <torch/library.h>
#include <xnnpack/config.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "runtime/internal/fast_paths.h"
#include "runtime/internal/memory.h"

namespace ptmobile::fast {

using internal::Outcome;
using internal::Report;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr size_t DivideUp(size_t size, size_t unit) { return (size + unit - 1) / unit; }
constexpr size_t RoundUp(size_t size, size_t unit) { return DivideUp(size, unit) * unit; }

// The microkernels that XNNPACK chooses for this processor, such as Config<xnn_init_..._config>().
template <auto init>
const auto& Config() {
  static const auto* const config = init();
  TORCH_CHECK(config != nullptr, "XNNPACK does not support this processor");
  return *config;
}

// Which of a matrix kernel's variants suits the core that this thread is on.
size_t CoreKind();

// How many tasks to cut a job into, given its cost in multiplications: 1 if threads would not pay.
size_t TaskCount(uint64_t cost);

// Runs the tasks from 0 to `count`, on the pool if `spread`. The first exception comes back here.
void RunTasks(size_t count, bool spread, c10::function_ref<void(size_t)> task);

// Cuts the items from 0 to `count` into ranges, and runs those on the pool.
void ForRanges(size_t count, uint64_t item_cost, c10::function_ref<void(size_t, size_t)> range);

// Uninitialised elements, with the spare bytes after them that microkernels read.
template <class T>
class Scratch {
 public:
  explicit Scratch(size_t count) : memory_(internal::AllocateReused(count * sizeof(T))) {}
  T* get() const { return static_cast<T*>(memory_.get()); }

 private:
  c10::DataPtr memory_;
};

// Whether microkernels may read a few bytes past the tensor's last element.
bool HasSpareBytes(const at::TensorBase& tensor);

// The tensor, or a copy, in that layout and with spare bytes.
at::Tensor Readable(const at::Tensor& tensor,
                    c10::MemoryFormat format = c10::MemoryFormat::Contiguous);

inline at::Tensor Empty(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat,
                        c10::MemoryFormat format = c10::MemoryFormat::Contiguous) {
  return at::detail::empty_cpu(sizes, dtype, /*pin_memory=*/false, format);
}

inline bool Decline(Outcome reason) { return Report(reason); }

// Puts `fast` before the kernel of a dispatch stub. It takes the same arguments, and gives whether
// it has done the work.
template <class Stub, auto fast, class = typename Stub::FnPtr>
struct BeforeStub;

template <class Stub, auto fast, class... Args>
struct BeforeStub<Stub, fast, void (*)(Args...)> {
  static inline void (*plain)(Args...) = nullptr;

  static void Run(Args... args) {
    if (internal::fast_paths_are_off || !fast(args...)) plain(args...);
  }

  static bool Install() {
    plain = std::exchange(Stub::DEFAULT, &Run);
    return true;
  }
};

// Does so if this runtime has the stub. A file lists its stubs in runtime/parts.toml.
#define PT_BEFORE_STUB(stub, fast)                                               \
  const bool stub##_is_fast = [](auto* type) {                                   \
    if constexpr (pt_slice::Lists(PT_STUBS, #stub)) {                            \
      return BeforeStub<std::remove_pointer_t<decltype(type)>, fast>::Install(); \
    }                                                                            \
    return false;                                                                \
  }(static_cast<decltype(at::native::stub)*>(nullptr))

template <bool (*fast)(torch::jit::Stack&)>
void RunFastOrPlain(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                    torch::jit::Stack* stack) {
  constexpr c10::DispatchKeySet kLater(c10::DispatchKeySet::FULL_AFTER,
                                       c10::DispatchKey::BackendSelect);
  if (internal::fast_paths_are_off || !fast(*stack)) op.redispatchBoxed(keys & kLater, stack);
}

// For an operator with no stub, inside TORCH_LIBRARY_IMPL(..., BackendSelect, m). Every call passes
// that key, after autograd. `fast` gives whether it has replaced the arguments with the results.
#define PT_BEFORE_OPERATOR(name, fast)               \
  if constexpr (pt_slice::Lists(PT_OPERATORS, name)) \
  m.impl(name, torch::CppFunction::makeFromBoxedFunction<&RunFastOrPlain<fast>>())

}  // namespace ptmobile::fast
