#include "runtime/internal/dicts.h"

#include <utility>

namespace ptmobile::internal {

bool InsertPlainKey(const c10::impl::GenericDict& dict, c10::IValue key, c10::IValue item) {
  return dict.insert(std::move(key), std::move(item)).second;
}

}  // namespace ptmobile::internal
