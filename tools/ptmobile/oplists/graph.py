"""Reads and writes PyTorch's operator dependency graph: `[{name, depends: [{name}]}]`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ptmobile.errors import InputError
from ptmobile.oplists.document import Node, dump_document, parse_documents
from ptmobile.oplists.text import checked_operator, read_text

BASE = "__BASE__"  # Its edges lead to what every build needs.
ROOT = "__ROOT__"  # Its edges lead to what C++ outside any operator calls.

Check = Callable[[str, int], None]


def read_dependency_graph(
    path: Path, name: str | None = None, check: Check = lambda _name, _line: None
) -> Mapping[str, frozenset[str]]:
    """What each operator calls, with names as written. Raises InputError.

    `check` sees each operator's name and line, and may refuse it.
    """
    file = name or str(path)
    documents = parse_documents(read_text(path, file), file)
    if all(root.is_null for root in documents):
        raise InputError(file, "is empty", "List the operators, or write [] for none.")
    graph: dict[str, set[str]] = {}
    for root in documents:
        for node in root.items("a dependency graph"):
            pairs = node.pairs("a node of the graph", ("name", "depends"))
            callees = graph.setdefault(_name(node, pairs, check), set())
            for key, value in pairs:
                if key.value == "depends":
                    callees.update(_callee(edge, check) for edge in value.items("depends"))
    return {caller: frozenset(graph[caller]) for caller in sorted(graph)}


def dump_dependency_graph(graph: Mapping[str, Iterable[str]]) -> str:
    """YAML that PyTorch's code analyzer scripts read. Equal graphs give equal text."""
    return dump_document(
        [
            {"name": caller, "depends": [{"name": name} for name in sorted(set(graph[caller]))]}
            for caller in sorted(graph)
        ]
    )


def _callee(edge: Node, check: Check) -> str:
    # PyTorch's analyzer can explain an edge with a `path` of symbols.
    return _name(edge, edge.pairs("an item of depends", ("name", "path")), check)


def _name(owner: Node, pairs: Sequence[tuple[Node, Node]], check: Check) -> str:
    names = [value for key, value in pairs if key.value == "name"]
    if len({node.text("name") for node in names}) != 1:
        raise owner.error("this item needs exactly one name", "Start each with `- name: ...`.")
    node = names[0]
    if node.value in (BASE, ROOT):
        return node.value
    check(checked_operator(node.value, node.file, node.line), node.line)
    return node.value
