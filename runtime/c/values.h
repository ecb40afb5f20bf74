// The C API's values, and their conversion to and from the interpreter's. Private.
#pragma once

#include <ATen/core/ivalue.h>

#include <memory>
#include <vector>

#include "runtime/ptmobile.h"

// Not just an IValue: a list has no element type until it meets a method's signature, and a model
// may go on changing a list that it has returned.
struct ptmobile_value {
  ptmobile_kind kind = PTMOBILE_NONE;
  c10::IValue leaf = {};
  // Those of a container. In a dict, each item follows its key.
  std::shared_ptr<const std::vector<ptmobile_value>> items = nullptr;
  int depth = 0;
};

namespace ptmobile::c {

using Value = ptmobile_value;

// Refuses a handle that is null or of another kind.
const Value& OfKind(const Value* value, ptmobile_kind kind);

Value String(std::string text);
Value Container(ptmobile_kind kind, std::vector<Value> items);

// `declared` is the type that the method wants, or null if that is not known.
c10::IValue ToArgument(const Value& value, const c10::TypePtr& declared);
Value FromResult(const c10::IValue& result, int depth = 0);

}  // namespace ptmobile::c
