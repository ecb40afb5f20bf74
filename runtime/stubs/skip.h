// Spares the compiler the dtype switches that PT_SKIPPED names, which nothing selected can reach.
// Each switch becomes a generic lambda, so the loops in one that is never called are never
// instantiated: most of the time that a file of many kernels takes. It follows slice.h, and suits
// only files in which no switch gives a value.
#ifdef __clang__

namespace {
namespace pt_slice {

template <bool skipped, class Switch>
C10_ALWAYS_INLINE void Run(const char* tag, const Switch& body) {
  if constexpr (skipped) {
    ::ptmobile::internal::MissingCode(tag);
  } else {
    body(0);
  }
}

}  // namespace pt_slice
}  // namespace

#undef AT_DISPATCH_SWITCH
#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                                       \
  pt_slice::Run<pt_slice::Lists(PT_SKIPPED, NAME)>(NAME, [&](auto) -> void {                      \
    constexpr const char* at_dispatch_name = NAME;                                                \
    const at::ScalarType _st = TYPE;                                                              \
    RECORD_KERNEL_FUNCTION_DTYPE(at_dispatch_name, _st);                                          \
    switch (_st) {                                                                                \
      __VA_ARGS__                                                                                 \
      default:                                                                                    \
        TORCH_CHECK(false, '"', at_dispatch_name, "\" not implemented for '", toString(_st), "'"); \
    }                                                                                             \
  })

#endif
