// Tensors in the C API. It calls no operator, so it adds none to a runtime. Private.
#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace ptmobile::c {

// What the tensor is, if ptmobile_tensor cannot describe it, and otherwise "".
std::string WhyUnreadable(const at::Tensor& tensor);

// The tensor itself, or a copy of a view that is only marked as negative or conjugate.
at::Tensor Resolved(const at::Tensor& tensor);

}  // namespace ptmobile::c
