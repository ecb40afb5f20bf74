// Reads NumPy's .npy files. Calls no ATen operator.
#pragma once

#include <ATen/core/TensorBody.h>

#include <string>

namespace ptmobile::testing {

// An array in Fortran order keeps its strides, as under torch.from_numpy. A bad file throws a
// std::runtime_error that names it.
at::Tensor ReadNpy(const std::string& path);

}  // namespace ptmobile::testing
