// Activations of float tensors. Those that XNNPACK lacks are made from its sigmoid.

#include <ATen/native/Activation.h>
#include <ATen/native/UnaryOps.h>

#include <cfloat>

#include "runtime/fast/elementwise.h"
#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 24;

template <void (*function)(size_t, const float*, float*)>
bool Activate(at::TensorIteratorBase& iter) {
  return MapRows(iter, kCost, [](auto... row) { function(row...); });
}

[[maybe_unused]] void Silu(size_t count, const float* in, float* out) {
  Row gate;
  Sigmoid(count, in, gate.get());
  Multiply::Run(count, in, gate.get(), out);
}

// With p = sigmoid(x) and q = p (2 - p), tanh(softplus(x)) is q / (2 - q).
[[maybe_unused]] void Mish(size_t count, const float* in, float* out) {
  Row p;
  Sigmoid(count, in, p.get());
  for (size_t i = 0; i < count; ++i) {
    const float q = p.values[i] * (2 - p.values[i]);
    p.values[i] = q / (2 - q);
  }
  Multiply::Run(count, in, p.get(), out);
}

// exp(x) is sigmoid(x) / sigmoid(-x), until one of those underflows.
[[maybe_unused]] void Exp(size_t count, const float* in, float* out) {
  const auto vector = [](size_t count, const float* in, float* out) {
    Row above, below;
    Multiply::Run(count, in, -1.f, below.get());
    Sigmoid(count, below.get(), below.get());
    Sigmoid(count, in, above.get());
    Divide::Run(count, above.get(), below.get(), out);
  };
  UpTo(80, count, in, out, vector, [](float x) { return std::exp(x); });
}

// The microkernel's error grows with its input, and far out the function is a ReLU.
void ExactGelu(size_t count, const float* in, float* out) {
  UpTo(
      16, count, in, out, [](auto... row) { Unary<xnn_init_f32_gelu_config>(row...); },
      [](float x) { return x > 0 ? x : x * 0; });
}

// (1 + tanh(u)) / 2 is sigmoid(2 u).
void TanhGelu(size_t count, const float* in, float* out) {
  constexpr float kLinear = 2 * M_SQRT2 * M_2_SQRTPI * 0.5, kCubic = kLinear * 0.044715f;
  Row gate;
  for (size_t i = 0; i < count; ++i) gate.values[i] = in[i] * (kLinear + kCubic * in[i] * in[i]);
  Sigmoid(count, gate.get(), gate.get());
  Multiply::Run(count, in, gate.get(), out);
}

[[maybe_unused]] bool Gelu(at::TensorIteratorBase& iter, at::native::GeluType type) {
  return type == at::native::GeluType::Tanh ? Activate<TanhGelu>(iter) : Activate<ExactGelu>(iter);
}

[[maybe_unused]] void Hardswish(size_t count, const float* in, float* out) {
  Unary<xnn_init_f32_hswish_config>(count, in, out);
}

[[maybe_unused]] void Hardsigmoid(size_t count, const float* in, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = std::min(std::max(in[i] + 3, 0.f), 6.f) / 6;
}

[[maybe_unused]] bool LeakyRelu(at::TensorIteratorBase& iter, const c10::Scalar& slope) {
  if (iter.dtype() != at::kFloat) return Decline(Outcome::kDtype);
  xnn_unary_uparams params;
  params.f32_lrelu.scalar.slope = slope.toFloat();
  const auto vector = [&](auto... row) { Unary<xnn_init_f32_lrelu_config>(row..., params); };
  const auto scalar = [&](float x) { return x > 0 ? x : x * params.f32_lrelu.scalar.slope; };
  return MapRows(iter, kCost, [&](auto... row) { UpTo(FLT_MAX, row..., vector, scalar); });
}

// SELU and CELU too.
[[maybe_unused]] bool Elu(at::TensorIteratorBase& iter, const c10::Scalar& alpha,
                          const c10::Scalar& scale, const c10::Scalar& input_scale) {
  if (iter.dtype() != at::kFloat) return Decline(Outcome::kDtype);
  if (!(input_scale.toFloat() > 0)) return Decline(Outcome::kArguments);
  xnn_unary_uparams params;
  params.f32_elu.scalar = {input_scale.toFloat(), alpha.toFloat() * scale.toFloat(),
                           scale.toFloat()};
  const auto vector = [&](auto... row) { Unary<xnn_init_f32_elu_config>(row..., params); };
  return MapRows(iter, kCost, [&](auto... row) {
    UpTo(kInfinity, row..., vector, [](float nan) { return nan; });
  });
}

[[maybe_unused]] bool Glu(at::TensorIteratorBase& iter) {
  // The operands are halves of one tensor, so neither is a number unless both are.
  return MapRowPairs(
      iter, kCost,
      [](size_t count, Operand a, Operand b, float* out) {
        Row gate;
        Sigmoid(count, b.data, gate.get());
        Multiply::Run(count, a.data, gate.get(), out);
      },
      Inputs::kOnlyData);
}

PT_BEFORE_STUB(GeluKernel, Gelu);
PT_BEFORE_STUB(elu_stub, Elu);
PT_BEFORE_STUB(exp_stub, Activate<Exp>);
PT_BEFORE_STUB(glu_stub, Glu);
PT_BEFORE_STUB(hardsigmoid_stub, Activate<Hardsigmoid>);
PT_BEFORE_STUB(hardswish_stub, Activate<Hardswish>);
PT_BEFORE_STUB(leaky_relu_stub, LeakyRelu);
PT_BEFORE_STUB(mish_stub, Activate<Mish>);
PT_BEFORE_STUB(sigmoid_stub, Activate<Sigmoid>);
PT_BEFORE_STUB(silu_stub, Activate<Silu>);
PT_BEFORE_STUB(tanh_stub, Activate<Tanh>);

}  // namespace
}  // namespace ptmobile::fast
