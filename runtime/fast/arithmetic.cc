// Sums, products, quotients and clamps of float tensors.

#include <ATen/native/BinaryOps.h>
#include <ATen/native/TensorCompare.h>

#include "runtime/fast/elementwise.h"
#include "runtime/fast/vectors.h"

namespace ptmobile::fast {
namespace {

constexpr int kCost = 8;  // Memory bounds these, not arithmetic.

template <class Operation>
void Apply(size_t count, Operand a, Operand b, float* out) {
  if (a.is_number) return Operation::Run(count, *a.data, b.data, out);
  if (b.is_number) return Operation::Run(count, a.data, *b.data, out);
  Operation::Run(count, a.data, b.data, out);
}

template <class Operation>
bool Combine(at::TensorIteratorBase& iter) {
  if (iter.ninputs() != 2) return Decline(Outcome::kDtype);
  return MapRowPairs(iter, kCost, [](auto... rows) { Apply<Operation>(rows...); });
}

// Subtraction is a sum with a factor of -1.
[[maybe_unused]] bool AddScaled(at::TensorIteratorBase& iter, const c10::Scalar& factor) {
  if (iter.dtype() != at::kFloat) return Decline(Outcome::kDtype);
  if (factor.toFloat() == 1) return Combine<Add>(iter);
  if (factor.toFloat() == -1) return Combine<Subtract>(iter);
  return Decline(Outcome::kArguments);
}

void ClampRow(float least, float most, size_t count, const float* in, float* out) {
  xnn_unary_uparams params;
  params.f32_minmax.scalar = {least, most};
  Unary<xnn_init_f32_clamp_config>(count, in, out, params);
}

bool Clamp(at::TensorIteratorBase& iter, const c10::Scalar& least, const c10::Scalar& most) {
  if (iter.dtype() != at::kFloat) return Decline(Outcome::kDtype);
  const float low = least.toFloat(), high = most.toFloat();
  if (!(low <= high)) return Decline(Outcome::kArguments);
  return MapRows(iter, kCost, [=](auto... rows) { ClampRow(low, high, rows...); });
}

[[maybe_unused]] bool ClampBelow(at::TensorIteratorBase& iter, const c10::Scalar& least) {
  return Clamp(iter, least, kInfinity);
}

// `optimize_for_mobile` joins a sum and a ReLU into this.
[[maybe_unused]] bool AddAndClamp(at::TensorIteratorBase& iter, const c10::Scalar& factor,
                                  const c10::Scalar& least, const c10::Scalar& most) {
  if (iter.dtype() != at::kFloat) return Decline(Outcome::kDtype);
  if (factor.toFloat() != 1) return Decline(Outcome::kArguments);
  const float low = least.toFloat(), high = most.toFloat();
  return MapRowPairs(iter, kCost, [=](size_t count, Operand a, Operand b, float* out) {
    Row sums;
    Apply<Add>(count, a, b, sums.get());
    ClampRow(low, high, count, sums.get(), out);
  });
}

PT_BEFORE_STUB(add_clamp_stub, AddAndClamp);
PT_BEFORE_STUB(add_stub, AddScaled);
PT_BEFORE_STUB(clamp_min_scalar_stub, ClampBelow);
PT_BEFORE_STUB(clamp_scalar_stub, Clamp);
PT_BEFORE_STUB(div_true_stub, Combine<Divide>);
PT_BEFORE_STUB(mul_stub, Combine<Multiply>);

}  // namespace
}  // namespace ptmobile::fast
