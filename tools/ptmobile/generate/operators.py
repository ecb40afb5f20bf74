"""Writes generated operators: kernels, entry points and registrations."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator

from ptmobile.catalog.index import Index
from ptmobile.catalog.operators import Catalog, Operator
from ptmobile.generate.kernels import kernel_function, kernel_lines
from ptmobile.selection.plan import Plan

# An operator always lands in the same file, so adding one recompiles little else.
_SHARDS = 6


def operator_files(index: Index, catalog: Catalog, plan: Plan) -> dict[str, str]:
    writer = _Writer(index, catalog, plan)
    files = {}
    for shard in range(_SHARDS):
        names = [name for name in writer.names if zlib.crc32(name.encode()) % _SHARDS == shard]
        if names:
            files[f"operators_{shard}.cpp"] = "\n".join(writer.lines(names)) + "\n"
    return files


class _Writer:
    def __init__(self, index: Index, catalog: Catalog, plan: Plan) -> None:
        self._index = index
        self._catalog = catalog
        self._plan = plan
        self._static = plan.settings.dispatch == "static"
        self._registered = set(plan.registered)
        self._entries = {*plan.called, *plan.registered}
        self.names = sorted({*self._entries, *(name for name, _ in plan.kernels)})

    def lines(self, names: list[str]) -> Iterator[str]:
        yield '#include "runtime/stubs/prelude.h"\n#include "runtime/stubs/entry_points.h"'
        kernels = [(name, key) for name, key in self._plan.kernels if name in names]
        yield from kernel_lines(self._catalog, kernels, private=True)
        yield "namespace at {"
        for name in names:
            if name in self._entries:
                yield from (self._static_entry if self._static else self._dynamic_entry)(name)
        yield "TORCH_LIBRARY_FRAGMENT(aten, m) {"
        for name in names:
            if name in self._registered:
                yield from self._registration(name)
        yield "}\n}"

    def _served(self, operator: Operator) -> dict[str, str]:
        serves = operator.serves.items()
        return {backend: key for backend, key in serves if backend in self._plan.backends}

    def _registration(self, name: str) -> Iterator[str]:
        operator = self._catalog.operators[name]
        struct = f"_ops::{operator.symbol}"
        yield f"  ptmobile::internal::Define(m, {json.dumps(operator.schema)});"
        if self._static:
            functions = {"CompositeImplicitAutograd": f"{struct}::call"}
        else:
            served = sorted(set(self._served(operator).values()))
            functions = {key: kernel_function(self._catalog, name, key) for key in served}
            if operator.backend_select:
                functions["BackendSelect"] = f"select_{operator.symbol}"
        for key, function in functions.items():
            yield f"  ptmobile::internal::Implement<{struct}>(DispatchKey::{key}, &{function});"

    def _dynamic_entry(self, name: str) -> Iterator[str]:
        operator = self._catalog.operators[name]
        struct, parameters = f"_ops::{operator.symbol}", ", ".join(operator.parameters)
        handle = f"ptmobile::internal::Handle<{struct}>()"
        yield f"{operator.returns} {struct}::call({parameters}) {{"
        yield f"  return {handle}.call({', '.join(operator.arguments)});\n}}"
        redispatched = self._index.operators[name].redispatched or self._plan.settings.training
        if operator.backend_select or redispatched:
            handle = f"ptmobile::internal::Handle<{struct}, ptmobile::internal::Find>()"
            yield _redispatch_head(operator)
            yield f"  return {handle}.redispatch({', '.join(['keys', *operator.arguments])});\n}}"
        if operator.backend_select:
            yield f"static {operator.returns} select_{operator.symbol}({parameters})"
            yield operator.backend_select

    def _static_entry(self, name: str) -> Iterator[str]:
        operator = self._catalog.operators[name]
        struct = f"_ops::{operator.symbol}"
        yield f"{operator.returns} {struct}::call({', '.join(operator.parameters)}) {{"
        yield f"  ptmobile::internal::RecordCall<{struct}>();"
        yield from self._resolve_bits(name, operator)
        yield from self._choose_kernel(name, operator)
        yield "}"
        if self._index.operators[name].redispatched:
            yield _redispatch_head(operator)
            yield f"  return call({', '.join(operator.arguments)});\n}}"

    def _resolve_bits(self, name: str, operator: Operator) -> Iterator[str]:
        """Does what the dispatcher's Conjugate and Negative fallbacks do: runs on plain copies."""
        keys = [key for key in self._plan.bits if key not in self._index.operators[name].reads_bits]
        if not keys or not operator.tensors or operator.is_view:
            return
        bits = ", ".join(f"DispatchKey::{key}" for key in keys)
        yield f"  constexpr DispatchKeySet pt_bits({{{bits}}});"
        yield f"  if (C10_UNLIKELY({_key_set(operator)}.has_any(pt_bits))) {{"
        for tensor in operator.tensors:
            yield f"    auto pt_{tensor} = ptmobile::internal::Resolved(pt_bits, {tensor});"
        arguments = (f"pt_{a}" if a in operator.tensors else a for a in operator.arguments)
        by_value = operator.returns != "void" and not operator.returned
        yield f"    {'auto pt_result = ' if by_value else ''}call({', '.join(arguments)});"
        for tensor in operator.written:
            yield f"    ptmobile::internal::WriteBack({tensor}, pt_{tensor});"
        returned = ", ".join(operator.returned)
        if len(operator.returned) > 1:
            returned = f"::std::tie({returned})"
        yield f"    return {'pt_result' if by_value else returned};\n  }}"

    def _choose_kernel(self, name: str, operator: Operator) -> Iterator[str]:
        served = self._served(operator)
        struct = f"_ops::{operator.symbol}"
        missing = f"ptmobile::internal::MissingKernel({struct}::name, {struct}::overload_name);"

        def run(backend: str) -> str:
            if backend not in served:
                return missing
            key = served[backend]
            function = kernel_function(self._catalog, name, key)
            return f"return {function}({operator.kernels[key].arguments});"

        keys = _key_set(operator)
        composite = served.get("CPU", "").startswith("Composite")
        if operator.backend_select:
            yield "  const DispatchKey pt_key = c10::computeDispatchKey(dtype, layout, device);"
            keys = f"({keys} | DispatchKeySet(pt_key))"
            if not composite:
                yield "  if (pt_key != DispatchKey::CPU && pt_key != DispatchKey::QuantizedCPU)"
                yield f"    {missing}"
        others = [backend for backend in self._plan.backends if backend != "CPU"]
        if operator.backend_select and not composite and "QuantizedCPU" not in others:
            others.append("QuantizedCPU")  # Its `dtype` can ask for one.
        for backend in others:
            if served.get(backend) != served.get("CPU"):
                yield f"  if ({keys}.has(DispatchKey::{backend})) {run(backend)}"
        yield f"  {run('CPU')}"


def _key_set(operator: Operator) -> str:
    return f"c10::detail::multi_dispatch_key_set({', '.join(operator.tensors)})"


def _redispatch_head(operator: Operator) -> str:
    parameters = ", ".join(["DispatchKeySet keys", *operator.parameters])
    return f"{operator.returns} _ops::{operator.symbol}::redispatch({parameters}) {{"
