"""Walks the operator index."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from ptmobile.catalog import index as kinds
from ptmobile.catalog.data import POLICY, any_of
from ptmobile.catalog.derivatives import AUTOGRAD, VIEWS
from ptmobile.catalog.index import Definition, Index, node, split_node

ROOT = "root"  # an operator that the interpreter looks up

Start = tuple[str, str]  # a node, and the source that asks for it

_QUANTIZED_FILE = any_of(POLICY["scope"]["quantized_files"])
_QUANTIZED_CALL = any_of(POLICY["scope"]["quantized_calls"])
_COMPLEX_CALL = any_of(POLICY["scope"]["complex_calls"])
_XNNPACK_FILE = any_of(POLICY["scope"]["xnnpack_files"])
_WITHOUT_XNNPACK = any_of(POLICY["scope"]["files_without_xnnpack"])
_MAKES_NESTED = any_of(POLICY["scope"]["makes_nested"])


def makes_nested(operators: Iterable[str]) -> bool:
    """Whether a nested tensor can come to exist. If none can, no NestedTensorCPU kernel runs."""
    return any(map(_MAKES_NESTED.match, operators))


@dataclass(frozen=True)
class Scope:
    """What a runtime can hold. Code outside it is never reached, and links to a throw."""

    quantized: bool = True
    xnnpack: bool = True
    qnnpack: bool = True
    nested: bool = True
    complex: bool = True

    @property
    def backends(self) -> list[str]:
        """The kinds of tensor that can exist, by their dispatch key."""
        return ["CPU", *["QuantizedCPU"] * self.quantized, *["NestedTensorCPU"] * self.nested]

    def holds(self, definition: Definition) -> bool:
        file = definition.file
        if (_WITHOUT_XNNPACK if self.xnnpack else _XNNPACK_FILE).search(file):
            return False
        return self.quantized or definition.at_start or not _QUANTIZED_FILE.search(file)

    def links(self, name: str) -> bool:
        if name == kinds.QNNPACK:
            return self.qnnpack and self.quantized
        called = name.removeprefix(f"{kinds.CALL} ")
        if not self.quantized and _QUANTIZED_CALL.match(called):
            return False
        if not self.complex and _COMPLEX_CALL.match(called):
            return False
        return self.xnnpack or not name.startswith("xnn_")


class Walk:
    """A breadth-first walk, which remembers how it first came to each node."""

    def __init__(self, index: Index, scope: Scope, ran: Container[str] | None = None) -> None:
        """With `ran`, a call from C++ is followed only to an operator that a trace saw."""
        self._index = index
        self._scope = scope
        self._backends = scope.backends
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
        if kind == kinds.CALL and self._ran is not None and operator not in self._ran:
            return False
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

    def _held(self, name: str) -> list[Definition]:
        held = list(filter(self._scope.holds, self._index.nodes.get(name, ())))
        return [definition for definition in held if definition.replaces] or held

    def _kernels(self, operator: str) -> Iterator[str]:
        known = self._index.operators.get(operator)
        for backend, key in (known.serves or {}).items() if known else ():
            if backend in self._backends:
                yield node(kinds.KERNEL, operator, key)
        if (registration := node(kinds.OPERATOR, operator)) in self._index.nodes:
            yield registration
        for key in (AUTOGRAD, VIEWS) if kinds.TRAINING in self._index.sections else ():
            if (wrapper := node(kinds.KERNEL, operator, key)) in self._index.nodes:
                yield wrapper
