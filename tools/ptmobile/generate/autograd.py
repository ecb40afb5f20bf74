"""Assembles autograd's kernels and backward nodes, for the selected operators alone."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence

from ptmobile.catalog.derivatives import AUTOGRAD, NAMESPACES, VIEWS, Derivatives
from ptmobile.selection.plan import Plan

Kernels = Sequence[tuple[str, str]]  # operator and dispatch key

# Each file spends seconds on autograd's headers, so there are few.
_SHARDS = 3
_INCLUDES = """\
#include <ATen/RedispatchFunctions.h>
#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/generated/VariableType.h>"""
# No tensor has a tangent, since the formulas of forward mode are left out.
_REVERSE_ONLY = "#define isFwGradDefined(x) false\n#define isFwGradDefinedTensorList(x) false"


def wrapper_function(derivatives: Derivatives, operator: str, key: str) -> str:
    return f"{NAMESPACES[key]}::{derivatives.wrappers[operator][key].function}"


def wrapper_lines(derivatives: Derivatives, kernels: Kernels) -> Iterator[str]:
    chosen = [(key, derivatives.wrappers[name][key]) for name, key in sorted(kernels)]
    yield _INCLUDES
    yield f"{derivatives.heads['classes']}namespace {{"
    classes = {name for _, wrapper in chosen for name in wrapper.classes}
    yield from (derivatives.classes[name] for name in sorted(classes))
    yield "}\n}"
    for key in (AUTOGRAD, VIEWS):
        yield derivatives.heads[key]
        yield _REVERSE_ONLY
        yield from (wrapper.definition for k, wrapper in chosen if k == key)
        yield "}\n}"


def shard_of(operator: str, count: int) -> int:
    """An operator's variants share backward nodes, so they share a file."""
    return zlib.crc32(operator.partition(".")[0].rstrip("_").encode()) % count


def autograd_files(derivatives: Derivatives, plan: Plan) -> dict[str, str]:
    files = {}
    for shard in range(_SHARDS):
        names = sorted(n for n in {*plan.called, *plan.registered} if shard_of(n, _SHARDS) == shard)
        files[f"autograd_{shard}.cpp"] = "\n".join(_lines(derivatives, plan, names)) + "\n"
    return files


def _lines(derivatives: Derivatives, plan: Plan, names: Sequence[str]) -> Iterator[str]:
    kernels = []
    # Where a gradient is asked of one of these, backward throws: none is dropped in silence.
    refusing = [name for name in names if name in derivatives.underived]
    for name in names:
        for key, wrapper in derivatives.wrappers.get(name, {}).items():
            if wrapper.differentiates and name not in plan.differentiated:
                refusing.append(name)
            else:
                kernels.append((name, key))
    yield '#include "runtime/stubs/prelude.h"\n#include "runtime/stubs/entry_points.h"'
    yield from wrapper_lines(derivatives, kernels)
    yield "TORCH_LIBRARY_FRAGMENT(aten, m) {"
    for name, key in kernels:
        function = wrapper_function(derivatives, name, key)
        yield f'  m.impl("{name}", ptmobile::internal::Kernel(DispatchKey::{key}, &{function}));'
    for name in sorted(refusing):
        kernel = "torch::autograd::autogradNotImplementedFallback()"
        yield f'  m.impl("{name}", torch::dispatch(DispatchKey::{AUTOGRAD}, {kernel}));'
    yield "}"
