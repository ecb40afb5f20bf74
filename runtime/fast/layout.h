// Keeps tensors channels-last between convolutions, while the model sees eager PyTorch's layout.
//
// A tensor is "held" if it is channels-last where eager PyTorch would have it contiguous. A few
// operators take held tensors and give held ones. Before any other operator sees one, and when the
// call ends, it is "settled": its memory is replaced with a contiguous copy. No view of a held
// tensor exists, since making one settles it, so that changes nothing that the model can tell.
//
// Between int8 layers, a tensor is held in the same way with the signs that XNNPACK gives it.
#pragma once

#include <ATen/core/Tensor.h>

namespace ptmobile::fast {

// Whether the tensor is channels-last in eager PyTorch.
bool IsChannelsLastInEager(const at::Tensor& tensor);

// Takes a new channels-last tensor that eager PyTorch would give contiguous, and holds or copies
// it.
at::Tensor AsContiguous(at::Tensor result);

// Gives a tensor the form that it has in eager PyTorch.
using Restore = void (*)(const at::Tensor&);

// Takes the new result of an int8 layer, and holds it, or else restores it now.
void HoldOrRestore(const at::Tensor& result, Restore restore);

// Whether the tensor is held, and `restore` is what will settle it.
bool IsHeld(const at::Tensor& tensor, Restore restore);

// Does nothing to a tensor that is not held.
void Settle(const at::Tensor& tensor);

}  // namespace ptmobile::fast
