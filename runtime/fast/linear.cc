// Linear layers, prepacked or not. It stands in for PyTorch's, which checks no input.

#include "runtime/fast/prepacked.h"
// That defines USE_XNNPACK.
#include <ATen/native/xnnpack/Linear.h>

namespace ptmobile::fast {
namespace {

bool IsLayer(const at::Tensor& weight, const at::Tensor& bias) {
  return IsPlainFloat(weight) && weight.dim() == 2 && weight.numel() > 0 &&
         IsBiasFor(bias, weight.size(0));
}

bool Takes(const at::Tensor& input, int64_t features) {
  return IsPlainFloat(input) && input.dim() > 0 && input.size(-1) == features;
}

at::Tensor ResultFor(const at::Tensor& input, int64_t features) {
  at::DimVector sizes(input.sizes());
  sizes.back() = features;
  return Empty(sizes);
}

class Linear final : public Prepacked<at::native::xnnpack::LinearOpContext> {
 public:
  Linear(const at::Tensor& weight, const at::Tensor& bias, const std::optional<c10::Scalar>& least,
         const std::optional<c10::Scalar>& most)
      : Prepacked(weight, bias.defined() ? std::optional(bias) : std::nullopt, least, most),
        packed_(Matrix::OfWeight(weight), Bias(bias).get(), PackedMatrix::kLasting) {}

  at::Tensor run(const at::Tensor& tensor) override {
    const auto inputs = static_cast<int64_t>(packed_.depth());
    const auto outputs = static_cast<int64_t>(packed_.columns());
    TORCH_CHECK(Takes(tensor, inputs), "a linear layer of ", inputs, " float features got a ",
                tensor.scalar_type(), " input of shape ", tensor.sizes());
    TORCH_CHECK(!NeedsGradient(tensor), "a prepacked linear layer has no gradient");
    const at::Tensor input = Readable(tensor);
    at::Tensor output = ResultFor(input, outputs);
    packed_.Multiply(input.numel() / inputs, input.const_data_ptr<float>(), inputs,
                     output.mutable_data_ptr<float>(), outputs, bounds_);
    Report(Outcome::kFast);
    return output;
  }

 private:
  const PackedMatrix packed_;
};

}  // namespace
}  // namespace ptmobile::fast

namespace at::native::xnnpack {

namespace fast = ptmobile::fast;

c10::intrusive_ptr<LinearOpContext> internal::linear::createLinearClampPrePackOpContext(
    Tensor weight, std::optional<Tensor> bias, const std::optional<Scalar>& least,
    const std::optional<Scalar>& most) {
  TORCH_CHECK(fast::IsLayer(weight, bias.value_or(Tensor())),
              "a prepacked linear layer needs a float matrix, and a bias for each of its rows");
  return c10::make_intrusive<fast::Linear>(weight, bias.value_or(Tensor()), least, most);
}

Tensor internal::linear::linear_clamp_run(const Tensor& input,
                                          const c10::intrusive_ptr<LinearOpContext>& layer) {
  return layer->run(input);
}

IValue internal::linear::unpack_prepacked_sizes_linear(const IValue& layer) {
  const auto [weight, bias, least, most] = layer.toCustomClass<LinearOpContext>()->unpack();
  return IValue(std::make_tuple(weight.sizes(), fast::SizesOf(bias)));
}

bool use_linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  return fast::IsLayer(weight, bias) && fast::Takes(input, weight.size(1)) &&
         !fast::NeedsGradient(input) && !fast::NeedsGradient(weight) && !fast::NeedsGradient(bias);
}

Tensor linear(const Tensor& tensor, const Tensor& weight, const Tensor& bias) {
  const Tensor input = tensor.contiguous();
  const fast::Matrix right = fast::Matrix::OfWeight(weight);
  Tensor output = fast::ResultFor(input, weight.size(0));
  if (const size_t rows = input.numel() / right.rows) {
    fast::MultiplyMatrices({input.const_data_ptr<float>(), rows, right.rows, right.rows, 1}, right,
                           fast::Bias(bias).get(), output.mutable_data_ptr<float>(), right.columns);
  }
  fast::Report(fast::Outcome::kFast);
  return output;
}

}  // namespace at::native::xnnpack
