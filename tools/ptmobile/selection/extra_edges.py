"""The operator index as PyTorch's dependency graph, and the edges that a user's graph adds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ptmobile import oplists
from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node, split_node
from ptmobile.errors import InputError
from ptmobile.needs.collect import is_builtin, names_need, unknown_operator
from ptmobile.needs.need import Need
from ptmobile.selection.closure import ROOT, Scope, Walk
from ptmobile.selection.select import Settings, select

Graph = Mapping[str, Iterable[str]]


def operator_graph(index: Index) -> dict[str, set[str]]:
    """The operators that each one can call directly, on any backend."""
    return {name: _callees(index, name) for name in (oplists.BASE, *index.operators)}


def read_graph(index: Index, path: Path, file: str) -> Graph:
    """A user's graph, which messages call `file`. Refuses a misspelt operator."""

    def check(name: str, line: int) -> None:
        if is_builtin(index, name) and name not in index.operators and name not in index.overloads:
            raise unknown_operator(index, name, file, line)

    graph = oplists.read_dependency_graph(path, file, check)
    callees = {name for names in graph.values() for name in names}
    if special := callees & {oplists.BASE, oplists.ROOT}:
        raise InputError(file, f"{min(special)} is in a `depends` list", "depend on operators only")
    return graph


def add_edges(
    index: Index, needs: Sequence[Need], graphs: Mapping[str, Graph], settings: Settings
) -> list[Need]:
    """The needs, then what the graphs' edges add to them. Graphs are keyed by their file's name.

    As in PyTorch, a name without an overload stands for all its overloads, `__BASE__` is always
    followed, and `__ROOT__` is followed for training. An edge that the index has adds nothing.
    """
    pending: dict[tuple[str, str], set[str]] = {}
    for file, graph in graphs.items():
        pending |= {(file, caller): set(callees) for caller, callees in graph.items()}
    result = list(needs)
    while pending:
        held = {oplists.BASE, *select(index, result, settings).operators}
        held |= {name.partition(".")[0] for name in held}
        if any(need.training or need.trained for need in needs):
            held.add(oplists.ROOT)
        count = len(result)
        for file, caller in sorted(key for key in pending if key[1] in held):
            if new := pending.pop((file, caller)) - set(_known(index, caller)):
                result.append(names_need(index, sorted(new), f"the edges of {caller} in {file}"))
        if len(result) == count:
            break
    return result


def _known(index: Index, caller: str) -> Iterator[str]:
    for overload in index.overloads.get(caller, (caller,)):
        for callee in _callees(index, overload):
            yield from (callee, callee.partition(".")[0])


def _callees(index: Index, caller: str) -> set[str]:
    walk = Walk(index, Scope())
    pending = list(index.base) if caller == oplists.BASE else [node(ROOT, caller)]
    seen, callees = set(pending), set()
    while pending:
        for successor in walk.successors(pending.pop()):
            kind, name = split_node(successor)
            if kind in (kinds.CALL, kinds.LOOKUP) and name != caller:
                callees.add(name)
            elif successor not in seen:
                seen.add(successor)
                pending.append(successor)
    return callees & index.operators.keys()
