// Compares a model's result with the expected one. Calls no ATen operator.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>

namespace ptmobile::testing {

// An element matches if |got - want| <= atol + rtol * (the largest finite |want| in its tensor).
struct Tolerance {
  double rtol = 1e-3;
  double atol = 1e-6;
};

// Says where and by how much the values first differ, or nothing if they match. The rules are in
// docs/testing.md.
std::optional<std::string> FindMismatch(const c10::IValue& got, const c10::IValue& want,
                                        const Tolerance& tolerance = {});

}  // namespace ptmobile::testing
