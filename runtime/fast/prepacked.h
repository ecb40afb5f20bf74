// What the classes of prepacked layers share.
#pragma once

#ifndef USE_XNNPACK
#define USE_XNNPACK
#endif

#include <ATen/Context.h>
#include <ATen/native/xnnpack/Engine.h>
#include <ATen/native/xnnpack/OpContext.h>

#include <optional>

#include "runtime/fast/matrices.h"

namespace ptmobile::fast {

// Whether a layer that autograd need not see can take this weight, bias or input.
inline bool IsPlainFloat(const at::Tensor& tensor) {
  return tensor.scalar_type() == at::kFloat && tensor.is_cpu() && !tensor.is_nested() &&
         tensor.layout() == c10::kStrided && !tensor.is_neg();
}

inline bool NeedsGradient(const at::Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad() && c10::GradMode::is_enabled();
}

inline bool IsBiasFor(const at::Tensor& bias, int64_t outputs) {
  return !bias.defined() || (IsPlainFloat(bias) && bias.dim() == 1 && bias.size(0) == outputs);
}

// A contiguous bias, which may be absent.
class Bias {
 public:
  explicit Bias(const at::Tensor& bias) : tensor_(bias.defined() ? bias.contiguous() : bias) {}
  const float* get() const { return tensor_.defined() ? tensor_.const_data_ptr<float>() : nullptr; }

 private:
  at::Tensor tensor_;
};

// The part of a layer that `unpack` gives. `Base` is one of PyTorch's classes.
template <class Base>
class Prepacked : public Base {
 public:
  void free_orig_weight_and_bias() final {
    this->orig_weight_and_bias_freed_ = true;
    this->orig_weight_.reset();
    this->orig_bias_.reset();
  }

 protected:
  Prepacked(const at::Tensor& weight, const std::optional<at::Tensor>& bias,
            const std::optional<c10::Scalar>& least, const std::optional<c10::Scalar>& most)
      : bounds_{least ? least->toFloat() : -kInfinity, most ? most->toFloat() : kInfinity} {
    TORCH_CHECK(bounds_.least <= bounds_.most, "a prepacked layer's bounds are in the wrong order");
    this->output_min_ = least;
    this->output_max_ = most;
    this->orig_weight_and_bias_freed_ = at::globalContext().releaseWeightsWhenPrepacking();
    if (this->orig_weight_and_bias_freed_) return;
    this->orig_weight_ = weight;
    this->orig_bias_ = bias;
  }

  const Bounds bounds_;
};

inline at::OptionalIntArrayRef SizesOf(const std::optional<at::Tensor>& bias) {
  return bias && bias->defined() ? at::OptionalIntArrayRef(bias->sizes()) : std::nullopt;
}

}  // namespace ptmobile::fast
