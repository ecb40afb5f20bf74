"""Asks torchgen for each operator's C++, one operator and dispatch key at a time."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from torchgen import dest, gen
from torchgen.api.translate import translate
from torchgen.api.types import DispatcherSignature, NativeSignature
from torchgen.context import native_function_manager
from torchgen.dest.register_dispatch_key import StructuredRegisterDispatchKey
from torchgen.model import BackendIndex, DispatchKey, NativeFunction, NativeFunctionsGroup
from torchgen.selective_build.selector import SelectiveBuilder
from torchgen.utils import Target

from ptmobile.catalog.operators import Catalog, Kernel, Operator

_NON_FUNCTIONAL = "CompositeExplicitAutogradNonFunctional"
# In the order that the dispatcher prefers them.
_COMPOSITES = (_NON_FUNCTIONAL, "CompositeExplicitAutograd", "CompositeImplicitAutograd")
# For each backend, the keys whose kernels can serve it, in that order.
_NESTED = "NestedTensorCPU"
_SERVERS = {
    "CPU": ("CPU", *_COMPOSITES),
    "QuantizedCPU": ("QuantizedCPU", *_COMPOSITES),
    _NESTED: (_NESTED, "CompositeImplicitAutogradNestedTensor", "CompositeImplicitAutograd"),
}
_EVERYTHING = SelectiveBuilder.get_nop_selector()


def build_catalog(
    grouped: Sequence[NativeFunction | NativeFunctionsGroup],
    backends: Mapping[DispatchKey, BackendIndex],
) -> Catalog:
    indices = {key: backends[DispatchKey.parse(key)] for keys in _SERVERS.values() for key in keys}
    operators = {}
    for item in grouped:
        group = item if isinstance(item, NativeFunctionsGroup) else None
        for function in group.functions() if group else [item]:
            with native_function_manager(function):
                operators[f"aten::{function.func.name}"] = _operator(function, group, indices)
    helpers = {key: "\n".join(dest.gen_registration_helpers(i)) for key, i in indices.items()}
    return Catalog(operators, helpers)


def _operator(
    function: NativeFunction,
    group: NativeFunctionsGroup | None,
    indices: Mapping[str, BackendIndex],
) -> Operator:
    kernels = {}
    for key, index in indices.items():
        if kernel := _kernel(function, group, index):
            kernels[key] = kernel
    serves = {}
    for backend, keys in _SERVERS.items():
        usable = [key for key in keys if key in kernels]
        # A structured operator's composite only forwards to its `out` variant.
        if group and group.structured and not indices[backend].has_kernel(group.out):
            usable = [key for key in usable if key != _NON_FUNCTIONAL]
        if usable:
            serves[backend] = usable[0]

    signature = DispatcherSignature.from_schema(function.func)
    tensors = [a for a in function.func.schema_order_arguments() if a.type.is_tensor_like()]
    select = gen.ComputeBackendSelect(Target.DEFINITION, _EVERYTHING)(function)
    return Operator(
        symbol=function.func.name.unambiguous_name(),
        schema=f"aten::{function.func}",
        argument_count=len(list(function.func.schema_order_arguments())),
        returns=signature.returns_type().cpp_type(),
        parameters=[a.defn() for a in signature.arguments()],
        arguments=[a.name for a in signature.arguments()],
        tensors=[a.name for a in tensors],
        written=[a.name for a in tensors if a.is_write],
        is_view=any(a.annotation and not a.is_write for a in tensors),
        returned=[name for name in function.func.aliased_return_names() if name],
        backend_select=select[select.index(") {\n") + 2 :].strip() if select else "",
        kernels=kernels,
        serves=serves,
    )


def _kernel(
    function: NativeFunction, group: NativeFunctionsGroup | None, index: BackendIndex
) -> Kernel | None:
    key = str(index.dispatch_key)
    own = index.get_kernel(group) if group and group.structured else None
    structured = bool(group and group.structured) and (
        key == _NON_FUNCTIONAL or (own is not None and own.structured)
    )

    def emit(target: Target) -> str | None:
        options = (index, target, _EVERYTHING, False, True, None, False)
        text: str | None
        if structured:
            text = StructuredRegisterDispatchKey(*options, group).gen_one(function)
        else:
            text = dest.RegisterDispatchKey(*options).gen_unstructured(function, group)
        return text

    definition = emit(Target.ANONYMOUS_DEFINITION)
    if definition is None:
        return None
    entry = DispatcherSignature.from_schema(function.func)
    if structured:
        kernel = index.get_kernel(function)
        symint = kernel is not None and kernel.supports_symint()
        wrapper = NativeSignature(function.func, prefix=f"wrapper_{key}_", symint=symint)
    else:
        prefix = f"wrapper_{key}_{function.func.name.overload_name}_"
        wrapper = DispatcherSignature.from_schema(function.func, prefix=prefix)

    root = (group or function).root_name
    includes = [f"ATen/ops/{root}_native.h"]
    has_aliases = key != "QuantizedCPU" and "Nested" not in key
    if has_aliases:
        includes.append(f"ATen/ops/{root}_{key.lower()}_dispatch.h")
    return Kernel(
        function=wrapper.name(),
        # Whoever assembles kernels chooses their linkage.
        definition=re.sub(
            r"^namespace \{$|^\} // anonymous namespace$", "", definition, flags=re.M
        ),
        aliases=(emit(Target.NAMESPACED_DEFINITION) or "") if has_aliases else "",
        arguments=", ".join(e.expr for e in translate(entry.arguments(), wrapper.arguments())),
        includes=includes,
    )
