// Copies a tensor's elements out with no operator, so that a binding adds none to a runtime.
#pragma once

#include <ATen/core/TensorBase.h>

namespace ptmobile::internal {

// Whether the elements lie in the CPU's memory, where the strides say.
bool HasPlainElements(const at::TensorBase& tensor);

// Writes `tensor.nbytes()` bytes, with a negative or a conjugate view resolved. The order is that
// of `format` if the tensor has that format, and row-major otherwise.
void CopyElements(const at::TensorBase& tensor, void* to,
                  c10::MemoryFormat format = c10::MemoryFormat::Contiguous);

}  // namespace ptmobile::internal
