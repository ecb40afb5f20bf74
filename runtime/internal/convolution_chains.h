// Keeps a tensor in channels-last layout from one prepacked convolution to the next. Private.
#pragma once

#include <torch/csrc/jit/mobile/function.h>

namespace ptmobile::internal {

// A prepacked convolution copies a contiguous input to channels-last, and its result back. Where
// that result goes only to another one, perhaps through an activation, nothing can see its layout.
// This makes each such chain in the function convert once at each end. The chain runs no operator
// that it did not run before, so every trace stays valid, and its result keeps its layout.
void JoinConvolutions(torch::jit::mobile::Function& function);

}  // namespace ptmobile::internal
