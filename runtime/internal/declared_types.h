// Looks into the types that a method declares, for code that builds its arguments. A null type is
// one that is not known, so any value will do.
#pragma once

#include <ATen/core/dynamic_type.h>
#include <ATen/core/jit_type.h>

#include <cstddef>

namespace ptmobile::internal {

// The lite interpreter's types are all of one kind, and hold the real one inside.
inline c10::TypeKind KindOf(const c10::TypePtr& type) {
  if (!type) return c10::TypeKind::AnyType;
  const auto* dynamic = type->castRaw<c10::DynamicType>();
  return dynamic != nullptr ? dynamic->dynamicKind() : type->kind();
}

// The type at `index` in a container of that kind, optional or not.
inline c10::TypePtr Contained(const c10::TypePtr& type, c10::TypeKind kind, size_t index) {
  if (KindOf(type) == c10::TypeKind::OptionalType) {
    return Contained(type->containedType(0), kind, index);
  }
  const bool known = KindOf(type) == kind && index < type->containedTypeSize();
  return known ? type->containedType(index) : nullptr;
}

}  // namespace ptmobile::internal
