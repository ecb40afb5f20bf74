// Compares a model's result with the expected one, by the rules in docs/testing.md. Calls no ATen
// operator. tools/ptconvert/compare.py follows the same rules, and //tests/cases holds both to one
// table.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>

namespace ptmobile::testing {

// What is not set is the default for the result's dtype. `max_error` takes the place of the others.
struct Tolerance {
  std::optional<double> rtol = std::nullopt;
  std::optional<double> atol = std::nullopt;
  std::optional<double> max_error = std::nullopt;
};

// Says where and by how much the values first differ, or nothing if they match.
std::optional<std::string> FindMismatch(const c10::IValue& got, const c10::IValue& want,
                                        const Tolerance& tolerance = {});

}  // namespace ptmobile::testing
