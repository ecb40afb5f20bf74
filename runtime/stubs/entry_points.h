// What the generated entry points of operators are made of.
#include <ATen/native/Resize.h>

#include <optional>
#include <vector>

namespace ptmobile::internal {

template <class Op>
C10_ALWAYS_INLINE void RecordCall() {
  Record(Event::kOperator, Op::name, Op::overload_name);
}

template <class Op>
const c10::TypedOperatorHandle<typename Op::schema>& Handle() {
  static const auto handle = c10::Dispatcher::singleton()
                                 .findSchemaOrThrow(Op::name, Op::overload_name)
                                 .template typed<typename Op::schema>();
  return handle;
}

// Function pointers, unlike TORCH_FN, share their boxing code between equal signatures. No schema
// is inferred, as in PyTorch's own mobile build, where that goes wrong for an optional generator.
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
