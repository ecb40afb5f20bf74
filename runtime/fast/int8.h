// What the int8 fast paths share. They take layers with symmetric weights and unsigned inputs,
// which PyTorch gives to QNNPACK, and compute the same integers on XNNPACK's newer microkernels.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "runtime/fast/blocks.h"

namespace ptmobile::fast {

struct Int8Weights {
  at::Tensor weight;
  std::vector<float> scales, biases;  // For each output channel.
};

// Nothing, if the weights are not symmetric, could overflow, or QNNPACK has already freed them.
std::optional<Int8Weights> ReadWeights(
    c10::function_ref<std::tuple<at::Tensor, std::optional<at::Tensor>>()> unpack);

// What `pack` gave on the layer's first call with this `kind`. Null means that it does not suit.
std::shared_ptr<const void> PackedOnce(const c10::intrusive_ptr<torch::CustomClassHolder>& layer,
                                       int kind,
                                       c10::function_ref<std::shared_ptr<const void>()> pack);

enum PackedKind { kStatic, kDynamic };

// Packed weights come in panels of `width` channels. Writes a value for each channel, starting
// `from_end` bytes before the end of its panel.
inline void PackBeside(const float* values, size_t count, size_t width, size_t column_bytes,
                       size_t from_end, void* packed) {
  for (size_t first = 0; first < count; first += width) {
    std::memcpy(static_cast<char*>(packed) + (first + width) * column_bytes - from_end,
                values + first, std::min(width, count - first) * sizeof(float));
  }
}

}  // namespace ptmobile::fast
