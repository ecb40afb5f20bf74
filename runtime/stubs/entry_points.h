// What the generated entry points of operators are made of.
#include <ATen/native/Resize.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

namespace ptmobile::internal {

template <class Op>
C10_ALWAYS_INLINE void RecordCall() {
  Record(Event::kOperator, Op::name, Op::overload_name);
}

// A runtime has about a hundred operators, so all that does not depend on a signature is shared.

using Found = std::atomic<const c10::OperatorHandle*>;

C10_NOINLINE inline const c10::OperatorHandle& Find(Found& found, const char* name,
                                                    const char* overload) {
  const c10::OperatorHandle* handle = found.load(std::memory_order_acquire);
  if (C10_LIKELY(handle != nullptr)) return *handle;
  auto fresh = std::make_unique<c10::OperatorHandle>(
      c10::Dispatcher::singleton().findSchemaOrThrow(name, overload));
  return found.compare_exchange_strong(handle, fresh.get()) ? *fresh.release() : *handle;
}

C10_NOINLINE inline const c10::OperatorHandle& RecordAndFind(Found& found, const char* name,
                                                             const char* overload) {
  Record(Event::kOperator, name, overload);
  return Find(found, name, overload);
}

template <class Op, auto find = RecordAndFind>
C10_ALWAYS_INLINE const auto& Handle() {
  using Typed = c10::TypedOperatorHandle<typename Op::schema>;
  static_assert(sizeof(Typed) == sizeof(c10::OperatorHandle));
  static Found found = nullptr;
  return static_cast<const Typed&>(find(found, Op::name, Op::overload_name));
}

C10_NOINLINE inline void Define(torch::Library& library, const char* schema) {
  library.def(schema);
}

// PyTorch would make a class, with its virtual table and its name, for each signature.
struct FunctionKernel final : c10::OperatorKernel {
  explicit FunctionKernel(void (*function)()) : function(function) {}
  void (*const function)();
};

// This only tells PyTorch's boxing code the signature of a FunctionKernel. None is ever made.
template <class Result, class... Args>
struct Signature : c10::OperatorKernel {
  Result operator()(Args...);
};

C10_NOINLINE inline void Register(
    const char* name, const char* overload, c10::DispatchKey key, void (*function)(),
    c10::KernelFunction (*wrap)(std::unique_ptr<c10::OperatorKernel>)) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  static std::vector<c10::RegistrationHandleRAII> registrations;
  registrations.push_back(dispatcher.registerImpl({name, overload}, key,
                                                  wrap(std::make_unique<FunctionKernel>(function)),
                                                  std::nullopt, nullptr, "rules_pytorch_mobile"));
}

template <class Op, class Result, class... Args>
C10_ALWAYS_INLINE void Implement(c10::DispatchKey key, Result (*function)(Args...)) {
  Register(Op::name, Op::overload_name, key, reinterpret_cast<void (*)()>(function),
           &c10::KernelFunction::makeFromUnboxedFunctor<false, Signature<Result, Args...>>);
}

// For autograd's kernels, which take the dispatch keys first. No schema is inferred, as in
// PyTorch's own mobile build, where that goes wrong for an optional generator.
template <class Function>
torch::CppFunction Kernel(c10::DispatchKey key, Function* function) {
  return torch::dispatch(key, torch::CppFunction(function, torch::NoInferSchemaTag()));
}

// Static dispatch passes no fallback, so an entry point itself replaces each argument that has one
// of the conjugate and negative `bits` with a plain copy, and copies back into those it writes.

inline at::Tensor Resolved(c10::DispatchKeySet bits, const at::Tensor& tensor) {
  return tensor.key_set().has_any(bits) ? tensor.clone() : tensor;
}

inline std::optional<at::Tensor> Resolved(c10::DispatchKeySet bits,
                                          const std::optional<at::Tensor>& tensor) {
  return tensor ? std::optional(Resolved(bits, *tensor)) : std::nullopt;
}

inline std::vector<at::Tensor> Resolved(c10::DispatchKeySet bits, const at::ITensorListRef& list) {
  std::vector<at::Tensor> resolved;
  for (const at::Tensor& tensor : list) {
    resolved.push_back(Resolved(bits, tensor));
  }
  return resolved;
}

inline c10::List<std::optional<at::Tensor>> Resolved(
    c10::DispatchKeySet bits, const c10::List<std::optional<at::Tensor>>& list) {
  c10::List<std::optional<at::Tensor>> resolved;
  for (size_t i = 0; i < list.size(); ++i) {
    resolved.push_back(Resolved(bits, list.get(i)));
  }
  return resolved;
}

inline void WriteBack(const at::Tensor& tensor, const at::Tensor& resolved) {
  if (!tensor.is_same(resolved)) {
    at::native::resize_output(tensor, resolved.sizes());
    tensor.copy_(resolved);
  }
}

inline void WriteBack(const std::optional<at::Tensor>& tensor,
                      const std::optional<at::Tensor>& resolved) {
  if (tensor) {
    WriteBack(*tensor, *resolved);
  }
}

inline void WriteBack(at::TensorList list, const std::vector<at::Tensor>& resolved) {
  for (size_t i = 0; i < list.size(); ++i) {
    WriteBack(list[i], resolved[i]);
  }
}

}  // namespace ptmobile::internal

template <class Result, class... Args>
struct c10::impl::wrap_kernel_functor_unboxed_<ptmobile::internal::Signature<Result, Args...>,
                                               Result(Args...)> {
  static Result call(c10::OperatorKernel* kernel, c10::DispatchKeySet, Args... args) {
    const auto function = static_cast<ptmobile::internal::FunctionKernel*>(kernel)->function;
    return reinterpret_cast<Result (*)(Args...)>(function)(std::forward<Args>(args)...);
  }
};
