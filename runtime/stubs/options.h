// The build options of PyTorch's own sources. Those that clients share are in cmake_macros.h.
#ifndef PTMOBILE_STUBS_OPTIONS_H_
#define PTMOBILE_STUBS_OPTIONS_H_

#define AT_PER_OPERATOR_HEADERS
#define C10_MOBILE_HALF  // Matrix products in float16, as on the desktop.
#define FMT_HEADER_ONLY 1
#define FXDIV_USE_INLINE_ASSEMBLY 0
#define USE_EXTERNAL_MZCRC
#define USE_PTHREADPOOL

#include "runtime/stubs/messages.h"
// That comes before every header that has a check.
#include <ATen/Dispatch.h>

#include "runtime/internal/hooks.h"

// Every dtype switch reports to the tracer, so a tracer reuses the objects of an untraced runtime.
#undef RECORD_KERNEL_FUNCTION_DTYPE
#define RECORD_KERNEL_FUNCTION_DTYPE(tag, dtype) \
  ::ptmobile::internal::RecordDtype(tag, static_cast<int>(dtype))

#endif  // PTMOBILE_STUBS_OPTIONS_H_
