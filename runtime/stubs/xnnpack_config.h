// XNNPACK's build options. PyTorch runs only its float and 8-bit operators, so the instruction sets
// that serve half precision, or that few devices have, stay out.
#define FXDIV_USE_INLINE_ASSEMBLY 0
#define XNN_ENABLE_ASSEMBLY 1
#define XNN_ENABLE_CPUINFO 1
#define XNN_ENABLE_GEMM_M_SPECIALIZATION 1
#define XNN_ENABLE_MEMOPT 1
#define XNN_ENABLE_SPARSE 0
#define XNN_LOG_LEVEL 0

#if defined(__x86_64__)
#define XNN_ENABLE_AVX512F 1
#define XNN_ENABLE_AVX512SKX 1
#define XNN_ENABLE_AVX512VNNI 1
#else
#define XNN_ENABLE_ARM_DOTPROD 1
#endif

#if defined(__aarch64__)
#define XNN_ENABLE_ARM_I8MM 1
#endif
