// Quantized convolutions and linear layers, from int8 inputs to int8 results.

#include <ATen/native/quantized/PackedParams.h>
#include <xnnpack/pack.h>

#include <cmath>
#include <cstring>

#include "runtime/fast/filter.h"
#include "runtime/fast/int8.h"
#include "runtime/fast/layout.h"

namespace ptmobile::fast {
namespace {

constexpr auto kChannelsLast = c10::MemoryFormat::ChannelsLast;
constexpr size_t kArguments = 4;  // The input, the layer, and the result's scale and zero point.
constexpr float kLargestBias = 0x1p30f;
constexpr int64_t kMostDepthwiseTaps = 25;
constexpr int64_t kFewChannels = 8;

// XNNPACK's integers are signed, so each is a quint8 less 128.
constexpr int8_t Signed(int64_t value) { return static_cast<int8_t>(value - 128); }

void FlipSigns(size_t count, const void* in, void* out) {
  ForRanges(count, 2, [=](size_t begin, size_t end) {
    const auto* const from = static_cast<const uint8_t*>(in);
    auto* const to = static_cast<uint8_t*>(out);
    if (from == to) {  // A compiler vectorises this only when it can see it.
      for (size_t i = begin; i < end; ++i) to[i] ^= 0x80;
    } else {
      for (size_t i = begin; i < end; ++i) to[i] = from[i] ^ 0x80;
    }
  });
}

// A model's input has few channels, and ATen's copy would start a loop for each pixel of them.
at::Tensor Dense(const at::Tensor& tensor, c10::MemoryFormat format) {
  if (tensor.is_contiguous(format) || !tensor.is_contiguous() || tensor.size(1) > kFewChannels) {
    return tensor.contiguous(format);
  }
  at::Tensor dense = at::_empty_affine_quantized(tensor.sizes(), tensor.options(), tensor.q_scale(),
                                                 tensor.q_zero_point(), format);
  const int64_t channels = tensor.size(1), pixels = tensor.size(2) * tensor.size(3);
  const auto* in = static_cast<const uint8_t*>(tensor.const_data_ptr());
  for (int64_t plane = 0; plane < tensor.size(0) * channels; ++plane, in += pixels) {
    auto* const out = static_cast<uint8_t*>(dense.mutable_data_ptr()) +
                      plane / channels * channels * pixels + plane % channels;
    for (int64_t i = 0; i < pixels; ++i) out[i * channels] = in[i];
  }
  return dense;
}

void MakeUnsigned(const at::Tensor& tensor) {
  FlipSigns(tensor.numel(), tensor.const_data_ptr(), tensor.mutable_data_ptr());
}

// What the packed weights depend on. A call with other values goes to QNNPACK.
struct Grids {
  float input_scale, output_scale;
  int64_t input_zero;

  bool operator==(const Grids& other) const {
    return input_scale == other.input_scale && output_scale == other.output_scale &&
           input_zero == other.input_zero;
  }
};

class Integers final : public Arithmetics {
 public:
  Integers(const Int8Weights& weights, const Grids& grids) : params_{Signed(grids.input_zero)} {
    gemm = &Config<xnn_init_qs8_qc8w_gemm_config>();
    depthwise = {&Config<xnn_init_qs8_qc8w_dwconv_config>(), XNN_MAX_QC8_DWCONV_UKERNELS};
    element_bytes = 1;
    extra_bytes = sizeof(int32_t) + sizeof(float);
    for (size_t i = 0; i < weights.scales.size(); ++i) {
      const float step = weights.scales[i] * grids.input_scale, bias = weights.biases[i];
      const float scale = step * (1.f / grids.output_scale);
      in_range_ =
          in_range_ && scale >= 0x1p-31f && scale < 255 && std::abs(bias) <= step * kLargestBias;
      scales_.push_back(scale);
      biases_.push_back(in_range_ ? static_cast<int32_t>(std::lrint(bias * (1.f / step))) : 0);
    }
  }

  bool in_range() const { return in_range_; }

  void PackColumns(const Weights& w, void* out) const override {
    const size_t nr = gemm->nr;
    gemm->pack_igemm_goki(1, w.outputs, w.taps, w.depth, nr, size_t{1} << gemm->log2_kr,
                          size_t{1} << gemm->log2_sr, w.data, &biases_[w.first_output], nullptr,
                          out, nr * sizeof(float), &params_);
    PackBeside(&scales_[w.first_output], w.outputs, nr,
               w.taps * PackedDepth(*gemm, w.depth) + extra_bytes, nr * sizeof(float), out);
  }

  void PackDepthwise(const Weights& w, const xnn_dwconv_config& kernel, void* out) const override {
    const size_t tile = kernel.channel_tile, extra = tile * sizeof(float);
    xnn_pack_qs8_dwconv_ghw_w(kernel.primary_tile, 0, 0, w.taps, 1, w.outputs, tile, tile, 1,
                              static_cast<const int8_t*>(w.data), biases_.data(), nullptr, out,
                              extra, extra, &params_);
    PackBeside(scales_.data(), w.outputs, tile, kernel.primary_tile + extra_bytes, extra, out);
  }

 private:
  xnn_qs8_packing_params params_;
  std::vector<int32_t> biases_;
  std::vector<float> scales_;
  bool in_range_ = true;
};

struct Layer {
  Geometry geometry;
  Grids grids;
  Filter filter;
};

std::optional<Geometry> GeometryOf(ConvPackedParamsBase<2>& layer, const at::Tensor& weight) {
  if (layer.transpose() || weight.dim() != 4) return std::nullopt;
  return Geometry{weight.size(1) * layer.groups(),
                  weight.size(0),
                  layer.groups(),
                  {weight.size(2), weight.size(3)},
                  PairOf(layer.stride().vec()),
                  PairOf(layer.padding().vec()),
                  PairOf(layer.dilation().vec())};
}

// A linear layer is a convolution of one pixel.
std::optional<Geometry> GeometryOf(LinearPackedParamsBase&, const at::Tensor& weight) {
  if (weight.dim() != 2) return std::nullopt;
  return Geometry{weight.size(1), weight.size(0), 1, {1, 1}, {1, 1}, {0, 0}, {1, 1}};
}

template <class Params>
std::shared_ptr<const void> Pack(Params& params, const Grids& grids) {
  const auto weights = ReadWeights([&] { return params.unpack(); });
  const auto geometry = weights ? GeometryOf(params, weights->weight) : std::nullopt;
  if (!geometry || !geometry->IsValid() ||
      (geometry->IsDepthwise() && geometry->kernel[0] * geometry->kernel[1] > kMostDepthwiseTaps)) {
    return nullptr;
  }
  const Integers integers(*weights, grids);
  if (!integers.in_range()) return nullptr;
  return std::make_shared<Layer>(
      Layer{*geometry, grids, Filter(*geometry, weights->weight, integers)});
}

template <class Params, bool relu>
bool TryToRun(torch::jit::Stack& stack) {
  constexpr bool kLinear = std::is_same_v<Params, LinearPackedParamsBase>;
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(stack, kArguments);
  const at::Tensor& tensor = arguments[0].toTensor();
  const at::ScalarType dtype = tensor.scalar_type();
  if ((dtype != at::kQUInt8 && dtype != at::kQInt8) || tensor.qscheme() != at::kPerTensorAffine) {
    return Decline(Outcome::kDtype);
  }
  const int64_t offset = dtype == at::kQInt8 ? 128 : 0;  // Zero points are counted as for quint8.
  const double scale = arguments[2].toDouble();
  const int64_t zero = arguments[3].toInt() + offset;
  const Grids grids = {static_cast<float>(tensor.q_scale()), static_cast<float>(scale),
                       tensor.q_zero_point() + offset};
  const auto params = arguments[1].toCustomClass<Params>();
  const auto packed = PackedOnce(params, kStatic, [&] { return Pack(*params, grids); });
  const auto* const layer = static_cast<const Layer*>(packed.get());
  if (layer == nullptr || !(layer->grids == grids) || !(scale > 0) || zero < 0 || zero > 255 ||
      tensor.numel() == 0 || tensor.dim() < 2) {
    return Decline(Outcome::kArguments);
  }

  const int64_t features = tensor.size(-1);
  const at::DimVector in = kLinear ? at::DimVector{tensor.numel() / features, features, 1, 1}
                                   : at::DimVector(tensor.sizes());
  const auto out = layer->geometry.ResultOf(in);
  if (!out) return Decline(Outcome::kArguments);
  at::DimVector sizes(kLinear ? tensor.sizes() : at::IntArrayRef(*out));
  if (kLinear) sizes.back() = layer->geometry.outputs;
  const auto format = kLinear ? c10::MemoryFormat::Contiguous : kChannelsLast;
  at::Tensor output = at::_empty_affine_quantized(sizes, at::device(at::kCPU).dtype(dtype), scale,
                                                  zero - offset, format);

  const bool is_signed = dtype == at::kQInt8 || IsHeld(tensor, &MakeUnsigned);
  const at::Tensor dense = Dense(tensor, format);
  const bool is_ready = is_signed && HasSpareBytes(dense);
  const Scratch<int8_t> copy(is_ready ? 0 : dense.numel());
  if (!is_signed) {
    FlipSigns(dense.numel(), dense.const_data_ptr(), copy.get());
  } else if (!is_ready) {
    std::memcpy(copy.get(), dense.const_data_ptr(), dense.numel());
  }
  // Each family of microkernels has its own form of these.
  const auto init = layer->geometry.IsDepthwise()
                        ? layer->filter.depthwise().init.qs8_qc8w
                        : Config<xnn_init_qs8_qc8w_gemm_config>().init.qs8_qc8w;
  xnn_qs8_qc8w_conv_minmax_params bounds;
  init(&bounds, Signed(zero), Signed(relu ? zero : 0), Signed(255));
  layer->filter.Run({static_cast<size_t>(in[0]),
                     is_ready ? dense.const_data_ptr() : copy.get(),
                     {in[2], in[3]},
                     output.mutable_data_ptr(),
                     {(*out)[2], (*out)[3]},
                     &bounds,
                     Signed(grids.input_zero)});
  if (dtype == at::kQUInt8) HoldOrRestore(output, &MakeUnsigned);
  torch::jit::drop(stack, kArguments);
  stack.emplace_back(std::move(output));
  return Report(Outcome::kFast);
}

template <class Params, bool relu>
bool Run(torch::jit::Stack& stack) {
  if (TryToRun<Params, relu>(stack)) return true;
  Settle(torch::jit::last(stack, kArguments)[0].toTensor());
  return false;
}

// layout.cc lists the same operators.
TORCH_LIBRARY_IMPL(quantized, BackendSelect, m) {
  PT_BEFORE_OPERATOR("quantized::conv2d.new", (Run<ConvPackedParamsBase<2>, false>));
  PT_BEFORE_OPERATOR("quantized::conv2d_relu.new", (Run<ConvPackedParamsBase<2>, true>));
  PT_BEFORE_OPERATOR("quantized::linear", (Run<LinearPackedParamsBase, false>));
  PT_BEFORE_OPERATOR("quantized::linear_relu", (Run<LinearPackedParamsBase, true>));
}

}  // namespace
}  // namespace ptmobile::fast
