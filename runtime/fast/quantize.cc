// Turns a float tensor into unsigned int8, as an int8 model does with its input.

#include <ATen/native/quantized/AffineQuantizer.h>

#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 8;
constexpr float kLargestSteps = 0x1p20f;  // Processors differ in what they make of much more.

bool Quantize(const at::Tensor& input, at::Tensor& output, double scale, int64_t zero_point) {
  if (output.scalar_type() != at::kQUInt8) return Decline(Outcome::kDtype);
  const c10::MemoryFormat format = input.suggest_memory_format();
  if (!input.is_contiguous(format) || !output.is_contiguous(format)) {
    return Decline(Outcome::kLayout);
  }
  const auto step = static_cast<float>(scale);
  if (input.numel() == 0 || !(step > 1e-20f && step < 1e20f)) return Decline(Outcome::kArguments);
  const at::Tensor readable = Readable(input, format);
  const float* const in = readable.const_data_ptr<float>();
  if (!AllWithin(input.numel(), in, step * kLargestSteps)) return Decline(Outcome::kArguments);

  auto* const out = static_cast<uint8_t*>(output.mutable_data_ptr());
  xnn_unary_uparams params;
  params.f32_qu8_cvt.scalar = {1 / step, static_cast<int16_t>(zero_point)};
  ForRanges(input.numel(), kCost, [&](size_t begin, size_t end) {
    Config<xnn_init_f32_to_qu8_cvt_config>().ukernel((end - begin) * sizeof(float), in + begin,
                                                     out + begin, &params);
  });
  return Report(Outcome::kFast);
}

PT_BEFORE_STUB(quantize_tensor_per_tensor_affine_stub, Quantize);

}  // namespace
}  // namespace ptmobile::fast
