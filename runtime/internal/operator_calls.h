// What stands between the lite interpreter and the operators that it calls. Private.
#pragma once

#include <torch/csrc/jit/mobile/function.h>

namespace ptmobile::internal {

// Wraps each operator of a function that was just loaded.
void WrapOperators(torch::jit::mobile::Function& function, bool training);

}  // namespace ptmobile::internal
