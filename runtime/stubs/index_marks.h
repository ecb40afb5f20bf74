// Takes the place of slice.h while the operator index is made. Each selectable name becomes a call
// to a marker, so that what follows the call in the compiled code is known to belong to that name.
#include <ATen/native/DispatchStub.h>

extern "C" const char* pt_mark_operator(const char* name_or_schema);
extern "C" const char* pt_mark_class(const char* name);

// The lambda folds a name that is computed at compile time into a literal.
#define PT_MARK(marker, name)                                                     \
  ::torch::detail::SelectiveStr<true>(marker([]() __attribute__((always_inline)) { \
    constexpr const char* literal = name;                                         \
    return literal;                                                               \
  }()))

#undef TORCH_SELECTIVE_CLASS
#undef TORCH_SELECTIVE_NAME
#undef TORCH_SELECTIVE_SCHEMA
#define TORCH_SELECTIVE_CLASS(name) PT_MARK(pt_mark_class, name)
#define TORCH_SELECTIVE_NAME(name) PT_MARK(pt_mark_operator, name)
#define TORCH_SELECTIVE_SCHEMA(schema) PT_MARK(pt_mark_operator, schema)
