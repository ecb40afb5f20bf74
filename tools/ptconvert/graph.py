"""Walks TorchScript graphs."""

from __future__ import annotations

from collections.abc import Iterator

import torch


def all_nodes(block: torch.Graph | torch.Block) -> Iterator[torch.Node]:
    """Gives every node, those in branches and loops included."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


def is_constant(value: torch.Value) -> bool:
    return bool(value.node().kind() == "prim::Constant")


def replace(node: torch.Node, value: torch.Value) -> None:
    """Removes a node that has one output, whose readers then read `value`."""
    node.output().replaceAllUsesWith(value)
    node.destroy()
