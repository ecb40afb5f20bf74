#include "runtime/internal/unscanned.h"

#include <ATen/core/dynamic_type.h>

#include <utility>

namespace ptmobile::internal {

c10::TypePtr TypeOf(const c10::IValue& value) { return value.type<c10::DynamicType>(); }

bool InsertPlainKey(const c10::impl::GenericDict& dict, c10::IValue key, c10::IValue item) {
  return dict.insert(std::move(key), std::move(item)).second;
}

}  // namespace ptmobile::internal
