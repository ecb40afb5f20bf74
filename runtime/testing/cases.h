// Gathers the calls that a test, a trace or a benchmark makes. Calls no ATen operator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/case_file.h"
#include "runtime/testing/compare.h"

namespace ptmobile::testing {

// Kernels take other paths on one thread than on several.
inline constexpr int kThreadCounts[] = {1, 4};

// The cases of a file in the plain form, or the model's bundled inputs if it holds none. Each is
// ready for `model.Call(test.method, test.args)`. Throws if there is no case.
//
// A call may change its arguments and its model, so gather anew for each pass over the cases.
std::vector<Case> GatherCases(const Model& model, const std::string& path);

// The same, for a file that ReadCaseFile has read already.
std::vector<Case> GatherCases(const Model& model, std::vector<Case> cases);

// As FindMismatch. The case's own tolerances take the place of those in `tolerance`.
std::optional<std::string> CheckResult(const Case& test, const c10::IValue& result,
                                       Tolerance tolerance);

}  // namespace ptmobile::testing
