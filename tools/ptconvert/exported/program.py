"""An exported graph, in the form that the rewrites work on."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ptconvert.exported.trees import Tree

# Gives its argument `self` another name. A rewrite removes a node by turning it into this.
SAME = "aten::alias"
# These can return their first argument or a view of it, though their schemas do not say so.
_UNDECLARED_VIEWS = frozenset(
    f"aten::{name}"
    for name in (
        "_unsafe_view",
        "alpha_dropout",
        "atleast_1d",
        "atleast_2d",
        "atleast_3d",
        "dropout",
        "feature_dropout",
        "type_as",
        "unsafe_chunk",
        "unsafe_split.Tensor",
    )
)


@dataclass(eq=False)
class Value:
    """A tensor or a number that is known only when the model runs."""

    kind: type  # torch.Tensor, int, float or bool
    dtype: torch.dtype | None = None
    # A dynamic size is the text of its expression. An int has itself as its one size.
    sizes: tuple[int | str, ...] = ()
    strides: tuple[int | None, ...] = ()  # As they were for the example inputs.
    node: Node | None = field(default=None, repr=False)
    stored: str | None = None  # The path of the parameter, buffer or constant that this is.
    keeps_strides: bool = False  # Whether the graph relies on `strides`.

    def like(self) -> Value:
        """Gives a new value of the same type and sizes."""
        return Value(self.kind, self.dtype, self.sizes, self.strides)


@dataclass(eq=False)
class Node:
    """One call. An argument is a Value, a Block, a Python constant, or a list of those."""

    op: str  # As `aten::add.Tensor`, `_operator.mul` or `cond`.
    args: dict[str, Any]
    outputs: list[Any]  # A Value, a list of them or None, for each result.
    module: str = ""  # Where it came from, for messages.

    def __post_init__(self) -> None:
        for value in values_in(self.outputs):
            value.node = self

    def become(self, op: str, /, **args: Any) -> None:
        """Turns the node into another call, which gives only its first result."""
        self.op, self.args, self.outputs = op, args, self.outputs[:1]

    @property
    def first(self) -> Any:
        return next(iter(self.args.values()), None)

    @property
    def blocks(self) -> list[Block]:
        return [arg for arg in self.args.values() if isinstance(arg, Block)]


@dataclass(eq=False)
class Block:
    """A graph, or the body of a branch or a loop, which can read the values around it."""

    parameters: list[Value]
    nodes: list[Node]
    results: list[Any]


@dataclass(eq=False)
class Program:
    """One method."""

    body: Block  # Its results are the leaves of `result`.
    stored: list[Value]
    arguments: dict[str, Tree]
    inputs: list[Any]  # The leaves of `arguments`: a Value, or the constant that export fixed.
    result: Tree
    updates: dict[Value, Value]  # For each tensor that a functional graph changes, its new value.
    ranges: dict[str, tuple[int | None, int | None]]
    guards: list[str]


def values_in(item: Any) -> Iterator[Value]:
    """Gives the values that an argument holds, or that a block reads."""
    if isinstance(item, Value):
        yield item
    elif isinstance(item, list):
        for inner in item:
            yield from values_in(inner)
    elif isinstance(item, Block):
        for node in item.nodes:
            yield from reads(node)
        yield from values_in(item.results)


def reads(node: Node) -> Iterator[Value]:
    return values_in(list(node.args.values()))


def all_blocks(block: Block) -> Iterator[Block]:
    yield block
    for node in block.nodes:
        for inner in node.blocks:
            yield from all_blocks(inner)


def all_nodes(block: Block) -> Iterator[Node]:
    """Gives every node in the order of the source, those in branches and loops included."""
    for node in block.nodes:
        yield node
        for inner in node.blocks:
            yield from all_nodes(inner)


def used_values(program: Program) -> set[Value]:
    return {*values_in(program.body), *program.updates.values()}


@functools.cache
def schema_of(op: str) -> torch.FunctionSchema | None:
    """Gives the schema of a tensor operator that this PyTorch has."""
    name, _, overload = op.partition(".")
    try:
        return torch._C._dispatch_find_schema_or_throw(name, overload).schema()
    except (RuntimeError, TypeError):
        return None


@functools.cache
def _aliased_arguments(op: str) -> dict[str, bool]:
    """The arguments whose memory a call's results can share, and whether it writes to each."""
    if not (schema := schema_of(op)):
        return {}
    if op in _UNDECLARED_VIEWS:
        return {schema.arguments[0].name: False}
    return {arg.name: arg.alias_info.is_write for arg in schema.arguments if arg.alias_info}


def is_view(node: Node) -> bool:
    return list(_aliased_arguments(node.op).values()) == [False]


def writes(node: Node) -> Iterator[Value]:
    for name, written in _aliased_arguments(node.op).items():
        if written:
            yield from values_in(node.args.get(name))


class Memory:
    """Which values of a graph share memory, and when that is last written to."""

    def __init__(self, body: Block) -> None:
        self._owners: dict[Value, Value] = {}
        self.last_write: dict[Value, int] = {}  # By owner, as a position in `all_nodes`.
        for position, node in enumerate(all_nodes(body)):
            shared = [node.args.get(name) for name in _aliased_arguments(node.op)]
            if source := next(values_in(shared), None):
                self._owners.update(dict.fromkeys(values_in(node.outputs), self.owner(source)))
            self.last_write.update(dict.fromkeys(map(self.owner, writes(node)), position))

    def owner(self, value: Value) -> Value:
        """Gives the tensor that a value is a view of, or else the value."""
        return self._owners.get(value, value)
