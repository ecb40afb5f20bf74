// ATen's matrix product, which `mm`, `addmm`, `bmm`, `einsum` and plain convolutions end in.

#include <ATen/native/CPUBlas.h>

#include "runtime/fast/matrices.h"

namespace ptmobile::fast {
namespace {

using at::native::TransposeType;

// A matrix of BLAS, transposed.
Matrix Turned(TransposeType transpose, const void* data, size_t rows, size_t columns, size_t lead) {
  const bool as_stored = transpose == TransposeType::NoTranspose;
  return {static_cast<const float*>(data), rows, columns, as_stored ? lead : 1,
          as_stored ? 1 : lead};
}

// BLAS stores columns, so in rows this is the product of b and a.
bool Gemm(at::ScalarType dtype, TransposeType transpose_a, TransposeType transpose_b, int64_t m,
          int64_t n, int64_t k, const c10::Scalar& alpha, const void* a, int64_t lda, const void* b,
          int64_t ldb, const c10::Scalar& beta, void* c, int64_t ldc) {
  if (dtype != at::kFloat) return Decline(Outcome::kDtype);
  if (m == 0 || n == 0 || k == 0 || alpha.toFloat() == 0) return Decline(Outcome::kArguments);
  MultiplyMatrices(Turned(transpose_b, b, n, k, ldb), Turned(transpose_a, a, k, m, lda), nullptr,
                   static_cast<float*>(c), ldc, alpha.toFloat(), beta.toFloat());
  return Report(Outcome::kFast);
}

const bool installed = BeforeStub<decltype(at::native::cpublas::gemm_stub), Gemm>::Install();

}  // namespace
}  // namespace ptmobile::fast
