// Uses what the runtime needs from a toolchain: vector instructions, threads,
// exceptions, assembly, and a build that holds no date and no absolute path.

#include <cstdio>
#include <future>
#include <stdexcept>
#include <string>
#include <string_view>

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

extern "C" const int kFromAssembly;

namespace {

float SumOfSquares(const float (&values)[4]) {
  float squares[4];
#if defined(__x86_64__)
  const __m128 vector = _mm_loadu_ps(values);
  _mm_storeu_ps(squares, _mm_mul_ps(vector, vector));
#else
  const float32x4_t vector = vld1q_f32(values);
  vst1q_f32(squares, vmulq_f32(vector, vector));
#endif
  return squares[0] + squares[1] + squares[2] + squares[3];
}

std::string MessageThrownOnAnotherThread() {
  try {
    std::async(std::launch::async, [] { throw std::runtime_error("thrown"); }).get();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

int Failures(bool passed, const char* what) {
  if (!passed) std::fprintf(stderr, "failed: %s\n", what);
  return passed ? 0 : 1;
}

}  // namespace

static_assert(std::string_view(__DATE__) == "redacted");
static_assert(__FILE__[0] != '/');
static_assert(__clang_major__ >= 17);

#ifndef __PIC__
#error "Objects are position-independent in every compilation mode."
#endif

int main() {
  return Failures(SumOfSquares({1, 2, 3, 4}) == 30, "vector instructions") +
         Failures(MessageThrownOnAnotherThread() == "thrown", "threads and exceptions") +
         Failures(kFromAssembly == 42, "preprocessed assembly");
}
