"""Walks and edits TorchScript graphs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence

import torch


def kinds(namespace: str, names: str, in_place: bool = False) -> frozenset[str]:
    """Makes node kinds of the words in `names`, and with `in_place` their forms that end in _."""
    endings = ("", "_") if in_place else ("",)
    return frozenset(f"{namespace}::{name}{end}" for name in names.split() for end in endings)


def all_nodes(block: torch.Graph | torch.Block) -> Iterator[torch.Node]:
    """Gives every node, those in branches and loops included."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


def nodes_of(graphs: Iterable[torch.Graph]) -> list[tuple[torch.Graph, torch.Node]]:
    """Lists every node with its graph, so that the caller can edit the graphs as it goes."""
    return [(graph, node) for graph in graphs for node in all_nodes(graph)]


def is_constant(value: torch.Value) -> bool:
    return bool(value.node().kind() == "prim::Constant")


def sole_reader(node: torch.Node) -> torch.Node | None:
    """Gives the one node that reads a node's result, if it runs exactly when that node does."""
    uses = node.output().uses()
    if len(uses) != 1 or uses[0].user.owningBlock() is not node.owningBlock():
        return None
    return uses[0].user


def insert(graph: torch.Graph, operator: str, *arguments: object) -> torch.Value:
    """Calls an operator at the graph's insertion point. Plain arguments become constants."""
    values = [a if isinstance(a, torch.Value) else graph.insertConstant(a) for a in arguments]
    return graph.insert(operator, values)


def insert_node(
    graph: torch.Graph, kind: str, inputs: Sequence[torch.Value], types: Sequence[torch.Type]
) -> torch.Node:
    """Adds a node that has no schema, with an output for each of `types`."""
    node = graph.insertNode(graph.create(kind, list(inputs), len(types)))
    for output, type_ in zip(node.outputs(), types, strict=True):
        output.setType(type_)
    return node


def get_attribute(
    graph: torch.Graph, owner: torch.Value, name: str, type_: torch.Type
) -> torch.Value:
    return insert_node(graph, "prim::GetAttr", [owner], [type_]).s_("name", name).output()


def replace(node: torch.Node, *values: torch.Value) -> None:
    """Removes a node, whose readers then read `values` in place of its outputs."""
    for output, value in zip(list(node.outputs()), values, strict=True):
        output.replaceAllUsesWith(value)
    node.destroy()


def remove(chain: Sequence[torch.Node], results: Sequence[torch.Value]) -> None:
    """Replaces nodes that each feed the next, and frees the constants that only they read."""
    for node in reversed(chain):
        makers = dict.fromkeys(value.node() for value in node.inputs())
        replace(node, *results)
        for maker in makers:
            if maker.kind() == "prim::Constant" and not maker.hasUses():
                maker.destroy()


@contextlib.contextmanager
def after(graph: torch.Graph, node: torch.Node) -> Iterator[None]:
    """Puts the graph's insertion point right after a node."""
    marker = graph.create("prim::Constant", 0).insertAfter(node)
    with graph.insert_point_guard(marker):
        yield
    marker.destroy()


def clear(graph: torch.Graph) -> None:
    """Makes a graph do nothing and return None."""
    graph.eraseOutput(0)
    for node in reversed(list(graph.nodes())):
        node.destroy()
    graph.registerOutput(graph.insertConstant(None))


def fill(graph: torch.Graph, body: torch.Graph) -> None:
    """Gives a graph the body of another that has the same parameters."""
    clear(graph)
    graph.eraseOutput(0)
    graph.registerOutput(graph.insertGraph(body, list(graph.inputs()))[0])
