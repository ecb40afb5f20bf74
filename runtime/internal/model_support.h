// Checks what a model needs against PyTorch's registries. Private.
#pragma once

#include <string>
#include <vector>

#include "runtime/internal/model_needs.h"

namespace ptmobile::internal {

// The operators, its upgraders' included, and the classes that the runtime lacks. Sorted.
std::vector<std::string> FindMissing(const ModelNeeds& needs);

// Resolves the operators of the model's upgraders. All models share those functions, and the
// interpreter would resolve them on first use with no lock.
void PrepareUpgraders(const ModelNeeds& needs);

}  // namespace ptmobile::internal
