// Float convolutions, prepacked or not. It stands in for PyTorch's, which checks no input.

#include "runtime/fast/prepacked.h"
// That defines USE_XNNPACK.
#include <ATen/native/xnnpack/Convolution.h>
#include <xnnpack/pack.h>

#include "runtime/fast/filter.h"
#include "runtime/fast/layout.h"

namespace ptmobile::fast {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;

class Floats final : public Arithmetics {
 public:
  explicit Floats(const at::Tensor& bias) : bias_(bias) {
    gemm = &Config<xnn_init_f32_gemm_config>();
    depthwise = {&Config<xnn_init_f32_dwconv_config>(), XNN_MAX_F32_DWCONV_UKERNELS};
    element_bytes = extra_bytes = sizeof(float);
  }

  void PackColumns(const Weights& weights, void* out) const override {
    const size_t kr = size_t{1} << gemm->log2_kr, sr = size_t{1} << gemm->log2_sr;
    const auto* const data = static_cast<const float*>(weights.data);
    if (weights.depth % (kr * sr) == 0) {  // The taps need no padding, and this is quicker.
      return gemm->pack_gemm_goi(1, weights.outputs, weights.taps * weights.depth, gemm->nr, kr, sr,
                                 data, BiasOf(weights), nullptr, out, 0, nullptr);
    }
    xnn_pack_f32_conv_goki_w(1, weights.outputs, weights.taps, weights.depth, gemm->nr, kr, sr,
                             data, BiasOf(weights), nullptr, static_cast<float*>(out), 0, nullptr);
  }

  void PackDepthwise(const Weights& weights, const xnn_dwconv_config& kernel,
                     void* out) const override {
    xnn_pack_f32_dwconv_ghw_w(kernel.primary_tile, 0, 0, weights.taps, 1, weights.outputs,
                              kernel.channel_tile, kernel.channel_tile, 1,
                              static_cast<const float*>(weights.data), BiasOf(weights), nullptr,
                              static_cast<float*>(out), 0, 0, nullptr);
  }

 private:
  const float* BiasOf(const Weights& weights) const {
    return weights.with_bias && bias_.get() != nullptr ? bias_.get() + weights.first_output
                                                       : nullptr;
  }

  Bias bias_;
};

// Nothing, if these do not describe a float convolution. Only a transposed one has `extra` padding.
std::optional<Geometry> GeometryOf(const at::Tensor& weight, at::IntArrayRef stride,
                                   at::IntArrayRef padding, at::IntArrayRef dilation,
                                   int64_t groups, at::OptionalIntArrayRef extra = std::nullopt) {
  if (!IsPlainFloat(weight) || weight.dim() != 4 || groups < 1 || groups > weight.size(0)) {
    return std::nullopt;
  }
  Geometry geometry = {
      weight.size(1) * groups, weight.size(0),  groups,          {weight.size(2), weight.size(3)},
      PairOf(stride),          PairOf(padding), PairOf(dilation)};
  if (extra.has_value()) {
    std::swap(geometry.inputs, geometry.outputs);
    geometry.transposed = true;
    geometry.output_padding = PairOf(*extra);
  }
  return geometry.IsValid() ? std::optional(geometry) : std::nullopt;
}

class Convolution {
 public:
  Convolution(const Geometry& geometry, const at::Tensor& weight, const at::Tensor& bias)
      : geometry_(geometry),
        filter_(geometry, weight, Floats(bias)),
        weight_is_channels_last_(weight.suggest_memory_format() == kChannelsLast) {}

  at::Tensor Run(const at::Tensor& tensor, Bounds bounds) const {
    const bool is_batch = tensor.dim() != 3;
    const at::Tensor batch = is_batch ? tensor : tensor.unsqueeze(0);
    const auto sizes = geometry_.ResultOf(batch.sizes());
    TORCH_CHECK(sizes && IsPlainFloat(batch), "a convolution of ", geometry_.inputs,
                " float channels with a kernel of ", at::IntArrayRef(geometry_.kernel),
                " cannot take a ", tensor.scalar_type(), " input of shape ", tensor.sizes());
    TORCH_CHECK(!NeedsGradient(tensor), "a prepacked convolution has no gradient");
    Report(Outcome::kFast);
    if (batch.size(0) == 0) return Empty(*sizes);

    at::Tensor output = Empty(*sizes, at::kFloat, kChannelsLast);
    const xnn_f32_minmax_params params = {{bounds.least, bounds.most}};
    filter_.Run({static_cast<size_t>(batch.size(0)),
                 Readable(batch, kChannelsLast).const_data_ptr(),
                 {batch.size(2), batch.size(3)},
                 output.mutable_data_ptr(),
                 {output.size(2), output.size(3)},
                 &params});
    const bool stays = weight_is_channels_last_ || IsChannelsLastInEager(batch);
    if (!is_batch) return (stays ? output : output.contiguous()).squeeze(0);
    return stays ? output : AsContiguous(std::move(output));
  }

 private:
  Geometry geometry_;
  Filter filter_;
  bool weight_is_channels_last_;
};

struct Settings {
  std::vector<int64_t> stride, padding, dilation;
  int64_t groups;
  std::optional<std::vector<int64_t>> output_padding;
};

Convolution Pack(const at::Tensor& weight, const at::Tensor& bias, const Settings& settings) {
  const auto geometry = GeometryOf(
      weight, settings.stride, settings.padding, settings.dilation, settings.groups,
      settings.output_padding ? at::OptionalIntArrayRef(*settings.output_padding) : std::nullopt);
  TORCH_CHECK(geometry && IsBiasFor(bias, geometry->outputs),
              "a prepacked convolution has a weight, a bias or settings that do not fit together");
  return {*geometry, weight, bias};
}

template <class Base>
class Layer final : public Prepacked<Base> {
 public:
  Layer(const at::Tensor& weight, const std::optional<at::Tensor>& bias, const Settings& settings,
        const std::optional<c10::Scalar>& least, const std::optional<c10::Scalar>& most)
      : Prepacked<Base>(weight, bias, least, most),
        convolution_(Pack(weight, bias.value_or(at::Tensor()), settings)) {
    this->stride_ = settings.stride;
    this->padding_ = settings.padding;
    this->dilation_ = settings.dilation;
    this->groups_ = settings.groups;
    if constexpr (std::is_same_v<Base, at::native::xnnpack::TransposeConv2dOpContext>) {
      this->output_padding_ = settings.output_padding.value_or(std::vector<int64_t>());
    }
  }

  at::Tensor run(const at::Tensor& input) override {
    return convolution_.Run(input, this->bounds_);
  }

 private:
  const Convolution convolution_;
};

}  // namespace
}  // namespace ptmobile::fast

namespace at::native::xnnpack {

namespace fast = ptmobile::fast;

namespace internal::convolution2d {

c10::intrusive_ptr<Conv2dOpContext> createConv2dClampPrePackOpContext(
    Tensor weight, std::optional<Tensor> bias, std::vector<int64_t> stride,
    std::vector<int64_t> padding, std::vector<int64_t> dilation, int64_t groups,
    const std::optional<Scalar>& least, const std::optional<Scalar>& most) {
  const fast::Settings settings = {std::move(stride), std::move(padding), std::move(dilation),
                                   groups, std::nullopt};
  return c10::make_intrusive<fast::Layer<Conv2dOpContext>>(weight, bias, settings, least, most);
}

c10::intrusive_ptr<TransposeConv2dOpContext> createConv2dTransposeClampPrePackOpContext(
    Tensor weight, std::optional<Tensor> bias, std::vector<int64_t> stride,
    std::vector<int64_t> padding, std::vector<int64_t> output_padding,
    std::vector<int64_t> dilation, int64_t groups, const std::optional<Scalar>& least,
    const std::optional<Scalar>& most) {
  const fast::Settings settings = {std::move(stride), std::move(padding), std::move(dilation),
                                   groups, std::move(output_padding)};
  return c10::make_intrusive<fast::Layer<TransposeConv2dOpContext>>(weight, bias, settings, least,
                                                                    most);
}

Tensor conv2d_clamp_run(const Tensor& input, const c10::intrusive_ptr<Conv2dOpContext>& layer) {
  return layer->run(input);
}

Tensor conv2d_transpose_clamp_run(const Tensor& input,
                                  const c10::intrusive_ptr<TransposeConv2dOpContext>& layer) {
  return layer->run(input);
}

IValue unpack_prepacked_sizes_conv2d(const IValue& layer) {
  const auto [weight, bias, stride, padding, dilation, groups, least, most] =
      layer.toCustomClass<Conv2dOpContext>()->unpack();
  return IValue(
      std::make_tuple(weight.sizes(), fast::SizesOf(bias), stride, padding, dilation, groups));
}

}  // namespace internal::convolution2d

// PyTorch asks only about depthwise layers, and has checked the shapes. It does not ask while
// autograd needs the layer.
bool use_convolution2d(const Tensor& input, const Tensor& weight, at::OptionalIntArrayRef,
                       IntArrayRef padding, IntArrayRef stride, IntArrayRef dilation,
                       int64_t groups, bool transposed) {
  return !transposed && input.dim() == 4 && fast::IsPlainFloat(input) &&
         !fast::NeedsGradient(input) && fast::GeometryOf(weight, stride, padding, dilation, groups);
}

Tensor convolution2d(const Tensor& input, const Tensor& weight, const Tensor& bias,
                     IntArrayRef padding, IntArrayRef stride, IntArrayRef dilation,
                     int64_t groups) {
  const fast::Settings settings = {stride.vec(), padding.vec(), dilation.vec(), groups,
                                   std::nullopt};
  return fast::Pack(weight, bias, settings).Run(input, {});
}

}  // namespace at::native::xnnpack
