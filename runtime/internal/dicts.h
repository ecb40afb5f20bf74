// Fills a dict whose keys are strings or ints. Private.
#pragma once

#include <ATen/core/ivalue.h>

namespace ptmobile::internal {

// Gives false if the key is there already. Scanned code that called Dict::insert itself would bring
// in the operators that compare tensors, in every dtype. The core is not scanned.
bool InsertPlainKey(const c10::impl::GenericDict& dict, c10::IValue key, c10::IValue item);

}  // namespace ptmobile::internal
