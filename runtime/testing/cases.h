// Gathers the calls that a test or a trace makes. Calls no ATen operator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/case.h"
#include "runtime/testing/compare.h"

namespace ptmobile::testing {

// Kernels take other paths on one thread than on several.
inline constexpr int kThreadCounts[] = {1, 4};

// The .npy files among `inputs` are the arguments of one `forward` call, and `expected` its
// results. The .json files hold further cases. With no files, the cases are the model's bundled
// inputs. Throws if there is no case.
//
// A call may change its arguments and its model, so gather anew for each pass over the cases.
std::vector<Case> GatherCases(const Model& model, const std::vector<std::string>& inputs,
                              const std::vector<std::string>& expected);

// As FindMismatch. The case's own tolerances take the place of `tolerance`.
std::optional<std::string> CheckResult(const Case& test, const c10::IValue& result,
                                       const Tolerance& tolerance);

}  // namespace ptmobile::testing
