"""What a shared library exports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ptmobile.elf import Object, Symbol
from ptmobile.errors import InputError
from ptmobile.index import JIT, TRAINING
from ptmobile.mangling import qualified_name

# What it takes to load a model, build its arguments, call it and read the results. PyTorch's inline
# code reaches these from a client. A `*` matches any text, and overloads share a name.
API = (
    "ptmobile::Error*",
    "ptmobile::Model::*",
    "torch::jit::_load_for_mobile",
    "torch::jit::mobile::Method::*",
    "torch::jit::mobile::Module::find_method",
    "torch::jit::mobile::Module::get_method*",
    "at::TensorBase::const_data_ptr",
    "at::TensorBase::data_ptr",
    "at::TensorBase::mutable_data_ptr",
    "at::TensorMaker::*",
    "at::detail::empty_cpu",
    "at::detail::empty_strided_cpu",
    "at::get_num_threads",
    "at::set_num_threads",
    "c10::*Type::get",
    "c10::AutogradState::*",
    "c10::DynamicType::DynamicType",
    "c10::DynamicType::Arguments::Arguments",
    "c10::DynamicType::create",
    "c10::DynamicType::~DynamicType",
    "c10::Error::*",
    "c10::GradMode::*",
    "c10::IValue::getSubValues",
    "c10::IValue::is",
    "c10::IValue::is*List",
    "c10::IValue::reportToTensorTypeError",
    "c10::IValue::type",
    "c10::IValue::TagType*",
    "c10::InferenceMode::*",
    "c10::StorageImpl::throw_*",
    "c10::SymBool::guard_bool",
    "c10::SymFloat::guard_float",
    "c10::SymInt::SymInt",
    "c10::SymInt::guard_int",
    "c10::SymInt::promote_to_negative",
    "c10::SymInt::toSymNode",
    "c10::TensorImpl::throw_*",
    "c10::Type::isSubtypeOfExt",
    "c10::UndefinedTensorImpl::_singleton",
    "c10::_fastEqualsForContainer",
    "c10::detail::ListImpl::*",
    "c10::detail::deleteNothing",
    "c10::detail::torchCheckFail",
    "c10::detail::torchInternalAssertFail",
    "c10::impl::_force_tls_local_dispatch_key_set",
    "c10::impl::*DispatchKeyGuard::*",
    "c10::impl::cow::is_cow_data_ptr",
    "c10::impl::cow::materialize_cow_storage",
    "c10::impl::raw_local_dispatch_key_set",
    "c10::impl::tls_local_dispatch_key_set",
    "c10::ivalue::ConstantString::create",
    "c10::throwNullDataPtrError",
    "c10::warnDeprecatedDataPtr",
    "c10::get_default_dtype",
    "caffe2::TypeMeta::error_unsupported_typemeta",
    "caffe2::TypeMeta::typeMetaDatas",
    "vtable c10::Error",
    "typeinfo c10::Error",
    "typeinfo ptmobile::Error",
)

# What each section of the operator index adds to that.
SECTION_API = {
    JIT: (
        "torch::jit::load",
        "torch::jit::Method::*",
        "torch::jit::Module::train",
        "torch::jit::Object::find_method",
        "c10::ClassType::findAttributeSlot",
        "c10::ClassType::findConstantSlot",
        "c10::ClassType::getConstant",
        "c10::ivalue::Object::type",
        "vtable torch::jit::Method",
        "typeinfo torch::jit::Method",
    ),
    TRAINING: (
        "at::Tensor::_backward",
        "at::Tensor::item",
        "at::TensorBase::grad_fn",
        "at::TensorBase::is_leaf",
        "at::TensorBase::retains_grad",
        "c10::TensorImpl::*grad",
        "c10::Warning::Warning",
        "c10::warn",
        "torch::jit::_load_parameters",
        "torch::jit::_save_parameters",
        "torch::jit::mobile::SGD*",
    ),
}

_PATTERN = re.compile(r"[\w:*~]+")


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches, in full, the qualified names that the patterns stand for."""
    return re.compile("|".join(re.escape(p).replace(r"\*", ".*") for p in patterns) or "(?!)")


def exported(
    exports: Sequence[str],
    operators: Iterable[str],
    linked: Sequence[Object],
    own: Sequence[Object],
    sections: Iterable[str] = (),
) -> set[str]:
    """The symbols that `exports` stands for. "api" includes `operators`, structs in `at::_ops`."""
    patterns: list[str] = []
    symbols: set[str] = set()
    for entry in exports or ["srcs" if own else "api"]:
        if entry == "api":
            patterns += [*API, *(f"at::_ops::{struct}::call" for struct in operators)]
            patterns += (pattern for section in sections for pattern in SECTION_API[section])
        elif entry == "srcs":
            # Inline functions and template instances are weak.
            symbols.update(symbol.name for symbol in _visible(own) if not symbol.weak)
        elif _PATTERN.fullmatch(entry):
            patterns.append(entry)
        else:
            fix = 'use "api", "srcs", or a name in which * matches any text, such as "myapp::*"'
            raise InputError("exports", f"{entry!r} is not a symbol's name or a pattern", fix)
    wanted = matcher(patterns).fullmatch
    names = {symbol.name for symbol in _visible([*linked, *own])} if patterns else set()
    return symbols | {name for name in names if wanted(qualified_name(name))}


def unmatched(exports: Sequence[str], symbols: Iterable[str], own: Sequence[Object]) -> list[str]:
    """The entries of `exports` that stand for none of the exported symbols."""
    names = set(map(qualified_name, symbols))
    patterns = (entry for entry in exports if entry not in ("api", "srcs"))
    idle = [entry for entry in patterns if not any(map(matcher([entry]).fullmatch, names))]
    return idle + ["srcs"] * ("srcs" in exports and not own)


def _visible(objects: Iterable[Object]) -> Iterator[Symbol]:
    return (s for item in objects for s in item.symbols() if s.defined and s.visible)


def version_script(symbols: Iterable[str]) -> str:
    names = "".join(f'    "{symbol}";\n' for symbol in sorted(symbols))
    return "{\n" + (f"  global:\n{names}" if names else "") + "  local: *;\n};\n"
