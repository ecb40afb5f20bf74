// Reads JSON case files, whose format is in docs/testing.md. Calls no ATen operator.
#pragma once

#include <string>
#include <vector>

#include "runtime/model.h"
#include "runtime/testing/case.h"

namespace ptmobile::testing {

// Arguments take their types from the methods of `model`. A bad file throws a std::runtime_error
// that names it and the place in it.
std::vector<Case> ReadCaseFile(const std::string& path, const Model& model);

}  // namespace ptmobile::testing
