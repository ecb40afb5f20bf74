// Checks what a model needs against PyTorch's registries. Private.
#pragma once

#include <string>
#include <vector>

#include "runtime/model_manifest.h"

namespace ptmobile::internal {

// The operators, its upgraders' included, and the classes that the runtime lacks. Sorted.
std::vector<std::string> FindMissing(const Manifest& manifest);

// Resolves the operators of the model's upgraders. All models share those functions, and the
// interpreter would resolve them on first use with no lock.
void PrepareUpgraders(const Manifest& manifest);

}  // namespace ptmobile::internal
