// Gives values the types that a method declares. Calls no ATen operator.
#pragma once

#include <ATen/core/ivalue.h>

#include <string>

namespace ptmobile::testing {

// A list may become a tuple, an integer a float, and "cpu" a device. A null `type` is one that is
// not known. A value that does not fit throws a std::runtime_error that starts with `where`.
c10::IValue Typed(const c10::IValue& value, const c10::TypePtr& type, const std::string& where);

}  // namespace ptmobile::testing
