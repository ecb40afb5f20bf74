#include "runtime/fast/int8.h"

#include <map>
#include <mutex>

#include "runtime/internal/extensions.h"

namespace ptmobile::fast {
namespace {

// PyTorch's classes have no room for a second packing, so it is kept beside them.
struct Entry {
  c10::weak_intrusive_ptr<torch::CustomClassHolder> layer;  // It keeps the address from reuse.
  std::shared_ptr<const void> packed;
};

// Never destroyed: threads may outlive main.
std::mutex& mutex = *new std::mutex;
auto& entries = *new std::map<std::pair<const void*, int>, Entry>;

void ForgetUnused() {
  const std::lock_guard<std::mutex> lock(mutex);
  for (auto entry = entries.begin(); entry != entries.end();) {
    entry = entry->second.layer.expired() ? entries.erase(entry) : std::next(entry);
  }
}

const auto installed = internal::forget_unused_layers = &ForgetUnused;

// Some ARM microkernels add two products in 16 bits, which overflows if both are -128 by -128.
bool MayOverflow(const at::Tensor& weight) {
  const int64_t outputs = weight.size(0), each = weight.numel() / outputs;
  if (!weight.is_non_overlapping_and_dense() || (outputs > 1 && weight.stride(0) != each)) {
    return true;
  }
  const auto* row = static_cast<const int8_t*>(weight.const_data_ptr());
  for (int64_t i = 0; i < outputs; ++i, row += each) {
    if (std::count(row, row + each, INT8_MIN) > 1) return true;
  }
  return false;
}

}  // namespace

std::optional<Int8Weights> ReadWeights(
    c10::function_ref<std::tuple<at::Tensor, std::optional<at::Tensor>>()> unpack) {
  at::Tensor weight;
  std::optional<at::Tensor> bias;
  try {
    std::tie(weight, bias) = unpack();
  } catch (const c10::Error&) {
    return std::nullopt;
  }
  if (!weight.defined() || weight.scalar_type() != at::kQInt8 || weight.numel() == 0) {
    return std::nullopt;
  }
  if (MayOverflow(weight)) return std::nullopt;
  const int64_t outputs = weight.size(0);
  Int8Weights result = {weight, std::vector<float>(outputs), std::vector<float>(outputs)};
  if (weight.qscheme() == at::kPerTensorAffine) {
    if (weight.q_zero_point() != 0) return std::nullopt;
    std::fill_n(result.scales.begin(), outputs, static_cast<float>(weight.q_scale()));
  } else if (weight.qscheme() == at::kPerChannelAffine && weight.q_per_channel_axis() == 0) {
    const at::Tensor scales = weight.q_per_channel_scales(),
                     zeros = weight.q_per_channel_zero_points();
    for (int64_t i = 0; i < outputs; ++i) {
      if (zeros.const_data_ptr<int64_t>()[i * zeros.stride(0)] != 0) return std::nullopt;
      result.scales[i] = static_cast<float>(scales.const_data_ptr<double>()[i * scales.stride(0)]);
    }
  } else {
    return std::nullopt;
  }
  if (bias && bias->defined()) {
    if (bias->scalar_type() != at::kFloat || bias->sizes() != at::IntArrayRef(outputs)) {
      return std::nullopt;
    }
    for (int64_t i = 0; i < outputs; ++i) {
      result.biases[i] = bias->const_data_ptr<float>()[i * bias->stride(0)];
    }
  }
  return result;
}

std::shared_ptr<const void> PackedOnce(const c10::intrusive_ptr<torch::CustomClassHolder>& layer,
                                       int kind,
                                       c10::function_ref<std::shared_ptr<const void>()> pack) {
  const std::pair<const void*, int> key = {layer.get(), kind};
  {
    const std::lock_guard<std::mutex> lock(mutex);
    if (const auto found = entries.find(key); found != entries.end()) return found->second.packed;
  }
  ForgetUnused();
  Entry entry = {c10::weak_intrusive_ptr<torch::CustomClassHolder>(layer), pack()};
  const std::lock_guard<std::mutex> lock(mutex);
  return entries.emplace(key, std::move(entry)).first->second.packed;
}

}  // namespace ptmobile::fast
