// Calls that seem to a scan to compare tensors, and never do. A library that made them itself would
// bring in those operators in every dtype. These are in the core, which is not scanned. Private.
#pragma once

#include <ATen/core/ivalue.h>

namespace ptmobile::internal {

// The value's type, in the lite interpreter's form.
c10::TypePtr TypeOf(const c10::IValue& value);

// `key` is a string or an int. Gives false if the dict has it already.
bool InsertPlainKey(const c10::impl::GenericDict& dict, c10::IValue key, c10::IValue item);

}  // namespace ptmobile::internal
