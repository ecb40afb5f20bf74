// The same code for the torch package, whose build lacks the mobile options. These headers set them.
#include <c10/macros/Export.h>
#include <c10/macros/Macros.h>

#undef BUILD_LITE_INTERPRETER
#undef C10_MOBILE
#undef PYTORCH_DISABLE_PER_OP_PROFILING

#include "tests/custom/custom.cc"
