// What every PyTorch source is compiled after. With clang it is a precompiled header, so nothing
// here may depend on a selection or on a backend setting.
#ifndef PTMOBILE_STUBS_PRELUDE_H_
#define PTMOBILE_STUBS_PRELUDE_H_

#include "runtime/stubs/options.h"
// The options come first.
#include <ATen/ATen.h>
#include <ATen/ExpandUtils.h>
#include <ATen/NamedTensorUtils.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <ATen/TensorMeta.h>
#include <ATen/TensorUtils.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/ivalue.h>
#include <ATen/core/jit_type.h>
#include <c10/util/Logging.h>
#include <torch/custom_class.h>
#include <torch/library.h>

#include <iomanip>
#include <iostream>
#include <random>

// The interpreter's and the class table's own reporting, sent to our tracer instead.
#undef RECORD_EDGE_SCOPE_WITH_DEBUG_HANDLE_AND_INPUTS
#define RECORD_EDGE_SCOPE_WITH_DEBUG_HANDLE_AND_INPUTS(...)                      \
  if (inst.op != INTERFACE_CALL)                                                 \
  ::ptmobile::internal::Record(::ptmobile::internal::Event::kRootOperator,       \
                               code.op_names_[inst.X].name.c_str(),              \
                               code.op_names_[inst.X].overload_name.c_str())
#undef RECORD_CUSTOM_CLASS
#define RECORD_CUSTOM_CLASS(name)                                         \
  ::ptmobile::internal::Record(::ptmobile::internal::Event::kCustomClass, \
                               name.c_str() + name.rfind('.') + 1, "")

#endif  // PTMOBILE_STUBS_PRELUDE_H_
