// Tells the TorchScript compiler of the overloads that a runtime does not hold. Private.
#pragma once

#include <string>
#include <string_view>

namespace ptmobile::internal {

// The compiler takes the first overload that fits, converting arguments if it must. To choose as
// desktop PyTorch does, it has to see them all, and in the same order. `schemas` has one on each
// line, in that order. Call this once, after every one of PyTorch's operators has been registered.
void DeclareOperators(std::string_view schemas);

bool IsOnlyDeclared(const std::string& name);

}  // namespace ptmobile::internal
