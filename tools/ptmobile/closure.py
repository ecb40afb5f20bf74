"""Walks the operator index."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from ptmobile import index as kinds
from ptmobile.derivatives import AUTOGRAD, VIEWS
from ptmobile.index import Definition, Index, node, split_node

ROOT = "root"  # an operator that the interpreter looks up

Start = tuple[str, str]  # a node, and the source that asks for it

# Fake quantization works on floats. Its kernels share a file with the quantized ones.
_QUANTIZED_FILE = re.compile(
    r"/quantized/(?!FakeQuant|cpu/fused_obs|cpu/kernels/)|/ao_sparse/|/QuantizedLinear\.cpp"
)
_XNNPACK_FILE = re.compile(r"/native/xnnpack/")
_WITHOUT_XNNPACK = "aten/src/ATen/native/xnnpack/Shim.cpp"


@dataclass(frozen=True)
class Scope:
    """What a runtime can hold. Code outside it is never reached, and links to a throw."""

    quantized: bool = True
    xnnpack: bool = True
    qnnpack: bool = True

    def holds(self, definition: Definition) -> bool:
        file = definition.file
        if _XNNPACK_FILE.search(file):
            return self.xnnpack != (file == _WITHOUT_XNNPACK)
        return self.quantized or definition.at_start or not _QUANTIZED_FILE.search(file)

    def links(self, name: str) -> bool:
        if name == kinds.QNNPACK:
            return self.qnnpack and self.quantized
        return self.xnnpack or not name.startswith("xnn_")


class Walk:
    """A breadth-first walk, which remembers how it first came to each node."""

    def __init__(self, index: Index, scope: Scope, ran: Container[str] | None = None) -> None:
        """With `ran`, a call from C++ is followed only to an operator that a trace saw."""
        self._index = index
        self._scope = scope
        self._ran = ran
        self._parents: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        self.definitions: list[tuple[str, Definition]] = []

    def __contains__(self, name: str) -> bool:
        return name in self._parents or name in self._sources

    def __iter__(self) -> Iterator[str]:
        yield from self._sources
        yield from self._parents

    def visit(self, starts: Iterable[Start]) -> Walk:
        """Adds all that can be reached from each start."""
        pending: deque[str] = deque()
        for name, source in starts:
            if name not in self:
                self._sources[name] = source
                pending.append(name)
        while pending:
            name = pending.popleft()
            self.definitions += ((name, definition) for definition in self._held(name))
            for successor in self.successors(name):
                if successor not in self and self._follows(successor):
                    self._parents[successor] = name
                    pending.append(successor)
        return self

    def chain(self, name: str) -> list[str]:
        """The source that asks for the node, then each node on the way to it."""
        steps = [name]
        while steps[-1] in self._parents:
            steps.append(self._parents[steps[-1]])
        return [self._sources[steps[-1]], *reversed(steps)]

    def _follows(self, name: str) -> bool:
        kind, operator = split_node(name)
        if kind == kinds.CALL and self._ran is not None:
            return operator in self._ran
        return self._scope.links(name)

    def successors(self, name: str) -> Iterator[str]:
        kind, operator = split_node(name)
        if kind == ROOT:
            prim = node(kinds.PRIM, operator)
            yield prim if prim in self._index.nodes else node(kinds.LOOKUP, operator)
        elif kind in (kinds.CALL, kinds.LOOKUP):
            yield from self._kernels(operator)
        for definition in self._held(name):
            yield from definition.calls
            if (initialiser := node(kinds.INITIALISER, definition.file)) in self._index.nodes:
                yield initialiser

    def _held(self, name: str) -> Iterator[Definition]:
        return filter(self._scope.holds, self._index.nodes.get(name, ()))

    def _kernels(self, operator: str) -> Iterator[str]:
        known = self._index.operators.get(operator)
        for backend, key in (known.serves or {}).items() if known else ():
            if backend == "CPU" or self._scope.quantized:
                yield node(kinds.KERNEL, operator, key)
        if (registration := node(kinds.OPERATOR, operator)) in self._index.nodes:
            yield registration
        for key in (AUTOGRAD, VIEWS) if kinds.TRAINING in self._index.sections else ():
            if (wrapper := node(kinds.KERNEL, operator, key)) in self._index.nodes:
                yield wrapper
