#include "runtime/internal/operator_calls.h"

#include "runtime/internal/cancellation.h"
#include "runtime/internal/extensions.h"
#include "runtime/internal/fast_paths.h"

namespace ptmobile::internal {

void WrapOperators(torch::jit::mobile::Function& function, bool training) {
  if (!function.initialize_operators(/*should_check_operators=*/false)) return;
  // Autograd remembers the strides that it saw.
  if (layouts != nullptr && !training && !fast_paths_are_off) layouts->Wrap(function.get_code());
  MakeCancellable(function.get_code());
}

}  // namespace ptmobile::internal
