"""The operator index: which operators and source files each operator needs.

It is one graph. A node is a C++ symbol, such as `at::native::relu`, or one of the kinds below,
written as the kind, a space and a name.

The lite interpreter's graph stands alone. The full JIT and training each add a section to it.
Our own C++ is not in the stored index: its nodes are added from runtime/parts.toml.
"""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ptmobile.catalog.data import PYTORCH
from ptmobile.catalog.parts import CORE, load_parts

CALL = "call"  # an operator called from C++, through its entry point
CLASS = "class"  # a custom class's registration
DERIVATIVE = "derivative"  # an operator's autograd kernel, with its backward node
INITIALISER = "initialiser"  # a file's static initialisers
KERNEL = "kernel"  # a generated kernel: operator and dispatch key
LOOKUP = "lookup"  # an operator that C++ finds by name, which no trace sees
OPERATOR = "operator"  # a hand-written registration with the dispatcher
PART = "part"  # one of our own C++ files
PRIM = "prim"  # an operator of the interpreter's own
STUB = "stub"  # a dispatch stub's CPU kernel
QNNPACK = "library QNNPACK"

# The boxed fallbacks that resolve a view's conjugate or negative bit.
FALLBACKS = {
    "Conjugate": f"{INITIALISER} aten/src/ATen/ConjugateFallback.cpp",
    "Negative": f"{INITIALISER} aten/src/ATen/native/NegateFallback.cpp",
}
GENERATED = "(generated)"  # the file of generated kernels
# The sections. Each is also the set of compiler flags of its files.
JIT, TRAINING = "jit", "training"
OWN_SIZE, OWN_SPEED = "own_size", "own_speed"  # the sets of flags of our own files

_Value = TypeVar("_Value")


def node(kind: str, *names: str) -> str:
    return " ".join((kind, *names))


def split_node(name: str) -> tuple[str, str]:
    """The kind, which is empty for a C++ symbol, and the rest."""
    kind, space, rest = name.partition(" ")
    return (kind, rest) if space else ("", name)


@dataclass(frozen=True, slots=True)
class Definition:
    """A node's code in one file."""

    file: str
    calls: Sequence[str] = ()
    tags: Sequence[str] = ()  # the dtype switches that a trace may narrow
    # It branches on the thread count, the CPU or the platform, so a trace may have missed a call.
    varies: bool = False
    at_start: bool = False  # a static initialiser calls it, whatever the runtime is used for
    replaces: bool = False  # it is ours, and stands in for the node's other definitions


_Nodes = dict[str, Sequence[Definition]]


@dataclass(frozen=True, slots=True)
class File:
    flags: str  # the set of compiler flags
    core: bool = False  # in every runtime, and the same in each
    vector: bool = False  # fills dispatch stubs
    skips: bool = False  # can leave out the dtype switches that are not reached
    backends: bool = False  # tests for XNNPACK or QNNPACK


@dataclass(frozen=True, slots=True)
class Operator:
    arguments: int | None = None
    # For a generated operator, the dispatch key whose kernel serves each backend.
    serves: Mapping[str, str] | None = None
    symbol: str = ""
    redispatched: bool = False
    # Its kernels handle conjugate, or negative, views themselves.
    reads_bits: Sequence[str] = ()
    needs_lapack: bool = False
    dtype_arguments: Sequence[int] = ()  # the positions of those that choose a dtype


@dataclass(frozen=True, slots=True)
class Upgrader:
    """What replaces an operator in models whose operator version is in the range."""

    first: int
    last: int
    operators: Sequence[str]


@dataclass(frozen=True)
class Script:
    """What the TorchScript compiler knows. Keys are names without an overload."""

    schemas: Mapping[str, Sequence[str]]  # in the order in which it tries them
    mentioned: Sequence[str]  # the names that it looks up, whatever the model is
    brings: Mapping[str, Sequence[str]]  # the other operators that a call may turn into


@dataclass(frozen=True)
class Backends:
    """XNNPACK and QNNPACK on one architecture."""

    files: Mapping[str, File]
    nodes: Mapping[str, Sequence[Definition]]

    def reach(self, symbols: Iterable[str]) -> set[str]:
        reached: set[str] = set()
        pending = list(symbols)
        while pending:
            if (name := pending.pop()) in self.nodes and name not in reached:
                reached.add(name)
                pending += (call for definition in self.nodes[name] for call in definition.calls)
        return reached


@dataclass(frozen=True)
class Index:
    operators: Mapping[str, Operator]
    files: Mapping[str, File]
    nodes: Mapping[str, Sequence[Definition]]
    base: Sequence[str]  # what every runtime starts from
    upgraders: Mapping[str, Sequence[Upgrader]]
    folder: Path = field(default=Path(), compare=False)
    sections: frozenset[str] = frozenset()
    _extensions: dict[str, Index] = field(default_factory=dict, init=False, compare=False)

    def extended(self, sections: Iterable[str] = (JIT, TRAINING)) -> Index:
        """The index with these sections too: by default all, for code that any runtime may hold."""
        index = self
        for section in sorted(set(sections) - self.sections):
            if section not in index._extensions:
                index._extensions[section] = index._with(section)
            index = index._extensions[section]
        return index

    def _with(self, section: str) -> Index:
        raw, files, added = _section(self.folder, section)
        operators = {name: Operator(**fields) for name, fields in raw["operators"].items()}
        nodes = dict(self.nodes.items())
        nodes |= {name: [*nodes.get(name, ()), *found] for name, found in added.items()}
        files = {**self.files, **files}
        _add_parts(files, nodes, section)
        return dataclasses.replace(
            self,
            operators={**self.operators, **operators},
            files=files,
            nodes=nodes,
            base=[*self.base, *raw["base"], *_always(section)],
            sections=self.sections | {section},
        )

    @functools.cached_property
    def script(self) -> Script:
        return Script(**_read(self.folder / "script.json"))

    def backends(self, architecture: str) -> Backends:
        return Backends(*_graph(_read(self.folder / f"backends_{architecture}.json")))

    @functools.cached_property
    def overloads(self) -> Mapping[str, Sequence[str]]:
        """Operators by their name without an overload."""
        return _group(self.operators, ".")

    @functools.cached_property
    def symbols(self) -> Mapping[str, Sequence[str]]:
        """Nodes by their qualified C++ name, which overloads share."""
        return _group(self.nodes, "#")

    @functools.cached_property
    def entry_points(self) -> Mapping[str, str]:
        """Generated operators by their struct in `at::_ops`."""
        return {o.symbol: name for name, o in self.operators.items() if o.symbol}

    @functools.cached_property
    def classes(self) -> frozenset[str]:
        return frozenset(rest for kind, rest in map(split_node, self.nodes) if kind == CLASS)

    @functools.cached_property
    def namespaces(self) -> frozenset[str]:
        return frozenset(name.partition("::")[0] for name in self.operators)


class _Lazy(Mapping[str, _Value]):
    """A table that is loaded when it is first used."""

    def __init__(self, load: Callable[[], Mapping[str, _Value]]) -> None:
        self._load = load

    @functools.cached_property
    def _table(self) -> Mapping[str, _Value]:
        return self._load()

    def __getitem__(self, name: str) -> _Value:
        return self._table[name]

    def __contains__(self, name: object) -> bool:
        return name in self._table

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


@functools.cache
def load_index(folder: Path | None = None) -> Index:
    folder = folder or PYTORCH / "index"
    raw = _read(folder / "operators.json")

    @functools.cache
    def code() -> tuple[dict[str, File], _Nodes]:
        """Most of the index, which reading a model has no use for."""
        files, nodes = _graph(_read(folder / "code.json"))
        _add_parts(files, nodes, "", CORE)
        return files, nodes

    return Index(
        operators={name: Operator(**fields) for name, fields in raw["operators"].items()},
        files=_Lazy(lambda: code()[0]),
        nodes=_Lazy(lambda: code()[1]),
        base=[*raw["base"], *_always(CORE)],
        upgraders={name: [Upgrader(**u) for u in us] for name, us in raw["upgraders"].items()},
        folder=folder,
    )


@functools.cache
def _section(folder: Path, name: str) -> tuple[Any, dict[str, File], _Nodes]:
    raw = _read(folder / f"code_{name}.json")
    return raw, *_graph(raw)


def _always(section: str) -> list[str]:
    return [node(PART, file) for file, part in load_parts().items() if part.always == section]


def _add_parts(files: dict[str, File], nodes: _Nodes, *when: str) -> None:
    """Adds the parts whose `always` is one of `when`."""
    parts = {file: part for file, part in load_parts().items() if part.always in when}
    overloads = _group(nodes, "#")
    for file, part in parts.items():
        files[file] = File(OWN_SPEED if part.hot else OWN_SIZE, core=part.always == CORE)
        calls = [found for name in part.calls for found in overloads.get(name, [name])]
        calls += (node(PART, f"runtime/{name}") for name in part.uses)
        # A stored trace may have run other code in its place, so no trace narrows what it calls.
        nodes[node(PART, file)] = [Definition(file, calls, varies=not part.always)]
        for name in (found for stem in part.defines for found in overloads.get(stem, [stem])):
            own = Definition(file, [node(PART, file)], replaces=part.replaces)
            nodes[name] = [*nodes.get(name, ()), own]


def _group(names: Mapping[str, object], separator: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(name.partition(separator)[0], []).append(name)
    return groups


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _graph(raw: Any) -> tuple[dict[str, File], _Nodes]:
    files = {name: File(**fields) for name, fields in raw["files"].items()}
    nodes: dict[str, list[Definition]] = {}
    for file, definitions in raw["nodes"].items():
        for name, fields in definitions.items():
            nodes.setdefault(name, []).append(Definition(file, **fields))
    return files, dict(nodes)
