"""Assembles kernels' C++ from the catalog."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ptmobile.catalog.operators import Catalog

NAMESPACE = "at::pt_kernels"

_INCLUDES = (
    "ATen/EmptyTensor.h",
    "ATen/core/op_registration/adaption.h",
    "ATen/native/Resize.h",
    "ATen/ops/as_strided_native.h",
    "c10/util/ExclusivelyOwned.h",
)


def kernel_function(catalog: Catalog, operator: str, key: str) -> str:
    return f"{NAMESPACE}::{key}::{catalog.operators[operator].kernels[key].function}"


def kernel_lines(
    catalog: Catalog, kernels: Iterable[tuple[str, str]], *, private: bool
) -> Iterator[str]:
    """Defines each (operator, dispatch key). `private` lets the compiler drop unused ones."""
    chosen = [(key, catalog.operators[name].kernels[key]) for name, key in sorted(kernels)]
    for header in sorted({*_INCLUDES, *(h for _, kernel in chosen for h in kernel.includes)}):
        yield f"#include <{header}>"
    for key in sorted({key for key, _ in chosen}):
        own = [kernel for k, kernel in chosen if k == key]
        yield f"namespace {NAMESPACE}::{key} {{\nnamespace {{\n{catalog.helpers[key]}"
        yield "" if private else "}"
        yield from (kernel.definition for kernel in own)
        yield "}\n}" if private else "}"
        yield f"namespace at::{key.lower()} {{\nusing namespace {NAMESPACE}::{key};"
        yield from (kernel.aliases for kernel in own)
        yield "}"
