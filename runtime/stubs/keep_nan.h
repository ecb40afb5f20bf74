// SSE's minimum and maximum give their second operand if either is NaN, so a kernel that clamps its
// result with them loses NaN. These keep it, as ARM's instructions and PyTorch's kernels do.
#include <xmmintrin.h>

static inline __m128 pt_max_ps(__m128 a, __m128 b) {
  return _mm_or_ps(_mm_max_ps(a, b), _mm_cmpunord_ps(a, b));
}

static inline __m128 pt_min_ps(__m128 a, __m128 b) {
  return _mm_or_ps(_mm_min_ps(a, b), _mm_cmpunord_ps(a, b));
}

#define _mm_max_ps pt_max_ps
#define _mm_min_ps pt_min_ps
