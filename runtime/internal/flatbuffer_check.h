// Checks what the FlatBuffers verifier leaves out, and PyTorch's loader takes for granted. Private.
#pragma once

#include <torch/csrc/jit/serialization/mobile_bytecode_generated.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/internal/model_needs.h"

namespace ptmobile::internal {

namespace flat = torch::jit::mobile::serialization;

// Gives the module if its tables lie within the bytes, and throws otherwise.
const flat::Module& VerifiedModule(const char* data, size_t size);

// Throws unless each field is present and each index, size, stride and jump stays in bounds. Adds
// the operators and classes that it meets to `needs`.
void CheckModule(const flat::Module& module, ModelNeeds& needs);

// Throws if the field is absent.
std::string_view Text(const flatbuffers::String* field);

}  // namespace ptmobile::internal
