// Reads cases in the plain form, which tools/ptmobile/cases/plain.py writes. Calls no ATen operator.
#pragma once

#include <ATen/core/ivalue.h>

#include <optional>
#include <string>
#include <vector>

namespace ptmobile::testing {

// One call of a model, and what it should give. tools/ptmobile/cases/case.py describes the fields.
struct Case {
  std::string origin;
  std::string method;
  std::vector<c10::IValue> args;
  std::optional<c10::IValue> expected = std::nullopt;
  std::optional<double> rtol = std::nullopt;
  std::optional<double> atol = std::nullopt;
  bool flat = false;
  bool bundled = false;
};

// Lists and dicts hold `Any`. GatherCases gives them the types that a model's methods declare.
std::vector<Case> ReadCaseFile(const std::string& path);

}  // namespace ptmobile::testing
