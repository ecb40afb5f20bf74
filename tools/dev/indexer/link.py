"""Joins the files' summaries into one graph."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from dev.indexer.compiler import Unit
from dev.indexer.ir import INITIALISER, Summary
from ptmobile.binary.mangling import qualified_name
from ptmobile.catalog import index
from ptmobile.catalog.index import Definition, node

Compiled = Sequence[tuple[Unit, Summary]]

_CLASS_NAMESPACES = {"/xnnpack/": "xnnpack", "/ao_sparse/": "sparse", "/RNN.cpp": "rnn"}
_CLASS_IN_SCHEMA = re.compile(r"__torch__\.torch\.classes\.(\w+\.\w+)")


@dataclass
class Draft:
    """A definition, gathered over every compile of its file."""

    calls: set[str] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)
    lookups: set[str] = field(default_factory=set)
    varies: bool = False
    needs_lapack: bool = False


Drafts = dict[tuple[str, str], Draft]  # by node and file


def mentioned_symbols(compiled: Compiled) -> Iterable[str]:
    for _, summary in compiled:
        for symbol, reach in summary["symbols"].items():
            if symbol != INITIALISER and " " not in symbol:
                yield symbol
            yield from reach["calls"]


def draft(compiled: Compiled, names: Mapping[str, str]) -> Drafts:
    drafts: Drafts = defaultdict(Draft)
    shared = _shared_tags(compiled)
    uneven = _uneven_functions(compiled)
    for unit, summary in compiled:
        for symbol, reach in summary["symbols"].items():
            entry = drafts[_node_name(symbol, unit.name, names), unit.name]
            entry.calls.update(names[call] for call in reach["calls"])
            entry.tags.update(set(reach["tags"]) - shared[unit.name])
            entry.lookups.update(reach["lookups"])
            entry.needs_lapack |= reach["needs_lapack"]
            entry.varies |= reach["asks_machine"]
            entry.varies |= not uneven[unit.name].isdisjoint(map(qualified_name, reach["natives"]))
        for name, schema in summary["schemas"].items():
            entry = drafts[_node_name(f"operator {name}", unit.name, names), unit.name]
            entry.calls.update(node(index.CLASS, c) for c in _CLASS_IN_SCHEMA.findall(schema))
    return dict(drafts)


def finish(drafts: Drafts, operators: Iterable[str]) -> dict[str, list[Definition]]:
    """Keeps the edges that lead somewhere: to a definition, an operator or a backend."""
    defined = {name for name, _ in drafts} | {index.QNNPACK}
    overloads = defaultdict(list)
    for name in operators:
        overloads[name.partition(".")[0]].append(name)
    nodes = defaultdict(list)
    for (name, file), entry in sorted(drafts.items()):
        calls = {c for c in entry.calls if c in defined or c.startswith((f"{index.CALL} ", "xnn_"))}
        for text in entry.lookups:
            calls.update(node(index.LOOKUP, found) for found in overloads[text.partition(".")[0]])
        calls.discard(name)
        nodes[name].append(Definition(file, sorted(calls), sorted(entry.tags), entry.varies))
    return dict(nodes)


def _node_name(symbol: str, file: str, names: Mapping[str, str]) -> str:
    if symbol == INITIALISER:
        return node(index.INITIALISER, file)
    kind, name = index.split_node(symbol)
    if kind == index.CLASS:
        space = next((s for part, s in _CLASS_NAMESPACES.items() if part in file), "quantized")
        return node(index.CLASS, f"{space}.{name}")
    if kind == index.OPERATOR:
        return node(index.PRIM if file.startswith("torch/") else index.OPERATOR, name)
    return names[symbol]


def _shared_tags(compiled: Compiled) -> Mapping[str, set[str]]:
    """Each file's dtype switches in inline functions that another file has too.

    The linker keeps an arbitrary copy of those, so they must hold every dtype.
    """
    holders = Counter(f for _, f in {(u.name, f) for u, s in compiled for f in s["inline_tags"]})
    shared = defaultdict(set)
    for unit, summary in compiled:
        for function, tags in summary["inline_tags"].items():
            if holders[function] > 1:
                shared[unit.name].update(tags)
    return shared


def _uneven_functions(compiled: Compiled) -> Mapping[str, set[str]]:
    """Each file's functions that call different things on different architectures."""
    calls: dict[tuple[str, str], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    architectures = defaultdict(set)
    for unit, summary in compiled:
        architectures[unit.name].add(unit.architecture)
        for function, callees in summary["native_calls"].items():
            entry = calls[unit.name, qualified_name(function)][unit.architecture]
            entry.update(map(qualified_name, callees))
    uneven = defaultdict(set)
    for (file, function), seen in calls.items():
        if len({frozenset(seen[architecture]) for architecture in architectures[file]}) > 1:
            uneven[file].add(function)
    return uneven
