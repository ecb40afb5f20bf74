// Linear layers with int8 weights, which quantize each float input by its own range.

#include <ATen/native/quantized/PackedParams.h>
#include <ATen/native/quantized/cpu/QuantUtils.h>
#include <xnnpack/pack.h>

#include <array>
#include <cfloat>

#include "runtime/fast/int8.h"
#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

constexpr size_t kArguments = 3;  // The input, the layer, and a flag that QNNPACK ignores.

const xnn_gemm_config& Gemm() { return Config<xnn_init_qd8_f32_qc8w_gemm_config>(); }

struct Layer {
  size_t inputs, outputs, column_bytes;
  c10::DataPtr packed;
};

std::shared_ptr<const void> Pack(LinearPackedParamsBase& params) {
  const auto weights = ReadWeights([&] { return params.unpack(); });
  if (!weights || weights->weight.dim() != 2 || !weights->weight.is_contiguous()) return nullptr;
  const xnn_gemm_config& config = Gemm();
  const size_t outputs = weights->weight.size(0), inputs = weights->weight.size(1), nr = config.nr;
  // A column holds the sum of its weights, the weights, its scale and its bias.
  const size_t column_bytes = sizeof(int32_t) + PackedDepth(config, inputs) + 2 * sizeof(float);
  c10::DataPtr packed = WeightMemory(RoundUp(outputs, nr) * column_bytes);
  const xnn_qs8_packing_params sums = {1};
  config.pack_gemm_goi(1, outputs, inputs, nr, size_t{1} << config.log2_kr,
                       size_t{1} << config.log2_sr, weights->weight.const_data_ptr(), nullptr,
                       nullptr, packed.get(), 2 * nr * sizeof(float), &sums);
  PackBeside(weights->scales.data(), outputs, nr, column_bytes, 2 * nr * sizeof(float),
             packed.get());
  PackBeside(weights->biases.data(), outputs, nr, column_bytes, nr * sizeof(float), packed.get());
  return std::make_shared<Layer>(Layer{inputs, outputs, column_bytes, std::move(packed)});
}

template <bool relu>
bool Run(torch::jit::Stack& stack) {
  const c10::ArrayRef<c10::IValue> arguments = torch::jit::last(stack, kArguments);
  const at::Tensor& tensor = arguments[0].toTensor();
  if (tensor.scalar_type() != at::kFloat || tensor.is_nested()) return Decline(Outcome::kDtype);
  const auto params = arguments[1].toCustomClass<LinearPackedParamsBase>();
  const auto packed = PackedOnce(params, kDynamic, [&] { return Pack(*params); });
  const auto* const layer = static_cast<const Layer*>(packed.get());
  const size_t count = tensor.numel();
  if (layer == nullptr || tensor.dim() == 0 || count == 0 ||
      static_cast<size_t>(tensor.size(-1)) != layer->inputs) {
    return Decline(Outcome::kArguments);
  }
  const at::Tensor input = Readable(tensor);
  const float* const in = input.const_data_ptr<float>();
  if (!AllWithin(count, in, FLT_MAX)) return Decline(Outcome::kArguments);

  // One scale for the whole input, as in eager PyTorch.
  float range[2] = {in[0], in[0]};
  Config<xnn_init_f32_rminmax_config>().ukernel(count * sizeof(float), in, range, nullptr);
  const auto grid = quant_utils::ChooseQuantizationParams(range[0], range[1], 0, 255);
  const auto scale = static_cast<float>(grid.scale);
  const auto zero = static_cast<int16_t>(grid.zero_point - 128);
  const Scratch<int8_t> integers(count);
  xnn_unary_uparams conversion;
  conversion.f32_qs8_cvt.scalar = {1 / scale, zero};
  ForRanges(count, 8, [&](size_t begin, size_t end) {
    Config<xnn_init_f32_to_qs8_cvt_config>().ukernel((end - begin) * sizeof(float), in + begin,
                                                     integers.get() + begin, &conversion);
  });

  at::DimVector sizes(input.sizes());
  sizes.back() = static_cast<int64_t>(layer->outputs);
  at::Tensor output = Empty(sizes);
  float* const out = output.mutable_data_ptr<float>();
  const xnn_gemm_config& config = Gemm();
  const size_t rows = count / layer->inputs, depth = layer->inputs, width = layer->outputs;
  const xnn_f32_minmax_params bounds = {{relu ? 0 : -kInfinity, kInfinity}};
  std::array<xnn_qd8_quantization_params, 2 * XNN_MAX_MR> grids;  // For each row, and a few more.
  grids.fill({zero, scale});
  ForBlocks({config, 1, rows, width, depth, layer->column_bytes, depth}, [&](const Block& block) {
    const auto kernel = config.minmax.dqgemm[KernelFor(config, rows)].function[CoreKind()];
    const char* weights =
        static_cast<const char*>(layer->packed.get()) + block.column * layer->column_bytes;
    NextWeights next(block, width, weights, layer->column_bytes, config.mr);
    for (size_t row = block.row; row < block.end_row; row += config.mr) {
      next.FetchShare();
      kernel(std::min<size_t>(config.mr, block.end_row - row), block.width(), depth,
             integers.get() + row * depth, depth, weights, out + row * width + block.column,
             width * sizeof(float), config.nr * sizeof(float), &bounds, grids.data());
    }
  });
  torch::jit::drop(stack, kArguments);
  stack.emplace_back(std::move(output));
  return Report(Outcome::kFast);
}

TORCH_LIBRARY_IMPL(quantized, BackendSelect, m) {
  PT_BEFORE_OPERATOR("quantized::linear_dynamic", Run<false>);
  PT_BEFORE_OPERATOR("quantized::linear_relu_dynamic", Run<true>);
}

}  // namespace
}  // namespace ptmobile::fast
