#include "runtime/internal/hooks.h"

#include <c10/core/ScalarType.h>
#include <c10/util/Exception.h>

namespace ptmobile::internal {
namespace {

const char* DtypeName(int dtype) { return c10::toString(static_cast<c10::ScalarType>(dtype)); }

constexpr char kAddToTrace[] =
    "If the runtime was traced, this input left the traced path: add it to the inputs of "
    "pt_model_trace.";

}  // namespace

Listener listener = nullptr;

void RecordDtype(const char* tag, int dtype) {
  if (listener != nullptr) {
    listener(Event::kKernelDtype, tag, DtypeName(dtype));
  }
}

void MissingDtype(const char* tag, int dtype) {
  C10_THROW_ERROR(Error, c10::str("This runtime holds no ", DtypeName(dtype), " kernel for ", tag,
                                  ". ", kAddToTrace));
}

void MissingKernel(const char* name, const char* overload) {
  C10_THROW_ERROR(NotImplementedError,
                  c10::str(name, *overload ? "." : "", overload,
                           " has no kernel for this kind of tensor in the mobile runtime."));
}

void MissingCode(const char* name) {
  C10_THROW_ERROR(Error, c10::str("This runtime was built without ", name, ". ", kAddToTrace,
                                  " If your C++ calls it, put that library in the deps of "
                                  "pt_selective_library."));
}

}  // namespace ptmobile::internal
