// Narrows the PyTorch source that is included next to the parts that one runtime needs. The stub
// defines PT_OPERATORS, PT_CLASSES and PT_STUBS as names joined by ";", and PT_DTYPES as entries of
// kDtypes. Only the stub's text depends on the selection, so equal slices share one object file.
#include <ATen/native/DispatchStub.h>
#include <torch/library.h>

#include <cstdint>
#include <string_view>

namespace {
namespace pt_slice {

constexpr bool Lists(std::string_view list, std::string_view name) {
  name = name.substr(0, name.find('('));
  while (!list.empty()) {
    const size_t end = list.find(';');
    if (list.substr(0, end) == name) {
      return true;
    }
    list.remove_prefix(end == list.npos ? list.size() : end + 1);
  }
  return false;
}

using Dtype = c10::ScalarType;

template <class... Dtypes>
constexpr uint64_t Mask(Dtypes... dtypes) {
  return (uint64_t{0} | ... | (uint64_t{1} << static_cast<int>(dtypes)));
}

struct Narrowed {
  std::string_view tag;
  uint64_t mask;
};
constexpr Narrowed kDtypes[] = {PT_DTYPES{"", 0}};

constexpr bool Keeps(std::string_view tag, Dtype dtype) {
  for (const Narrowed& narrowed : kDtypes) {
    if (narrowed.tag == tag && !tag.empty()) {
      return narrowed.mask & Mask(dtype);
    }
  }
  return true;
}

}  // namespace pt_slice
}  // namespace

#undef TORCH_SELECTIVE_CLASS
#undef TORCH_SELECTIVE_NAME
#undef TORCH_SELECTIVE_SCHEMA
#define PT_SELECTIVE(list, name) ::torch::detail::SelectiveStr<pt_slice::Lists(list, name)>(name)
#define TORCH_SELECTIVE_CLASS(name) PT_SELECTIVE(PT_CLASSES, name)
#define TORCH_SELECTIVE_NAME(name) PT_SELECTIVE(PT_OPERATORS, name)
#define TORCH_SELECTIVE_SCHEMA(schema) PT_SELECTIVE(PT_OPERATORS, schema)

// A kernel that no stub points to is never code-generated, which is most of a kernel file's cost.
#undef REGISTER_ARCH_DISPATCH
#define REGISTER_ARCH_DISPATCH(name, arch, kernel)                                             \
  template <>                                                                                  \
  name##_DECLARE_DISPATCH_type::FnPtr TORCH_API                                                \
      DispatchStub<name##_DECLARE_DISPATCH_type::FnPtr, struct name##_DECLARE_DISPATCH_type>:: \
          arch = pt_slice::Lists(PT_STUBS, #name)                                              \
                     ? static_cast<name##_DECLARE_DISPATCH_type::FnPtr>(kernel)                \
                     : nullptr;

// `_st` is the switch's own name for the dtype. With it, all cases that are left out share one call.
#undef AT_PRIVATE_CHECK_SELECTIVE_BUILD
#define AT_PRIVATE_CHECK_SELECTIVE_BUILD(dtype)            \
  if constexpr (!pt_slice::Keeps(at_dispatch_name, dtype)) \
  ::ptmobile::internal::MissingDtype(at_dispatch_name, static_cast<int>(_st))
