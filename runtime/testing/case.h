// One call of a model, and what it should give.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>
#include <vector>

namespace ptmobile::testing {

struct Case {
  std::string name;  // Where it comes from, for messages.
  std::string method = "forward";
  std::vector<c10::IValue> args;

  // At most one of these two is set. `expected_leaves` is the result with its tuples and lists
  // flattened.
  std::optional<c10::IValue> expected;
  std::vector<c10::IValue> expected_leaves;

  std::optional<double> rtol;
  std::optional<double> atol;
};

}  // namespace ptmobile::testing
