"""Adds nodes to a TorchScript graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

TYPES = {
    torch.Tensor: torch.TensorType.get(),
    int: torch.IntType.get(),
    float: torch.FloatType.get(),
    bool: torch.BoolType.get(),
    str: torch.StringType.get(),
    type(None): torch.NoneType.get(),
}
# The functions that torch.export applies to numbers, and the interpreter's operator for each.
ARITHMETIC = {
    **{
        f"_operator.{name}": f"aten::{name}"
        for name in ("add", "sub", "mul", "floordiv", "pow", "neg")
    },
    **{f"_operator.{name}": f"aten::{name}" for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "_operator.and_": "aten::__and__",
    "_operator.lshift": "aten::__lshift__",
    "_operator.mod": "aten::remainder",
    "_operator.or_": "aten::__or__",
    "_operator.rshift": "aten::__rshift__",
    "_operator.truediv": "aten::div",
    "aten::_local_scalar_dense": None,
    "aten::is_nonzero": None,
    "aten::item": None,
    "aten::dim": "aten::dim",
    "aten::numel": "aten::numel",
    "aten::sym_numel": "aten::numel",
    "aten::sym_size.int": "aten::size",
    "aten::sym_storage_offset": "aten::storage_offset",
    "aten::sym_stride.int": "aten::stride",
    "builtins.round": "aten::round",
    "math.ceil": "aten::ceil",
    "math.floor": "aten::floor",
    "torch._sym_sqrt": "aten::sqrt",
    "torch.sym_max": "prim::max",
    "torch.sym_min": "prim::min",
    "torch.sym_not": "aten::__not__",
    "torch.sym_sqrt": "aten::sqrt",
    # These only convert their argument to the type of their result, as the three above do.
    "_operator.pos": None,
    "math.trunc": None,
    "torch.sym_float": None,
    "torch.sym_int": None,
}
_CASTS = {int: "aten::Int", float: "aten::Float", bool: "aten::Bool"}


class Builder:
    """Wherever a method takes a value of the graph, a Python constant will do too."""

    def __init__(self, graph: torch.Graph) -> None:
        self.graph = graph

    def value(self, item: Any) -> torch.Value:
        return item if isinstance(item, torch.Value) else self.graph.insertConstant(item)

    def call(self, op: str, *args: Any) -> torch.Value:
        """Calls the overload that suits the arguments, with defaults for those left out."""
        return self.graph.insert(op, [self.value(arg) for arg in args])

    def node(self, kind: str, args: Sequence[Any], types: Sequence[torch.Type]) -> torch.Node:
        node = self.graph.create(kind, [self.value(arg) for arg in args], len(types))
        for output, type_ in zip(node.outputs(), types, strict=True):
            output.setType(type_)
        return self.graph.insertNode(node)

    def list_of(self, element: torch.Type, items: Sequence[Any]) -> torch.Value:
        return self.node("prim::ListConstruct", items, [torch.ListType(element)]).output()

    def cast(self, item: Any, kind: type) -> torch.Value:
        """Converts a number, or a tensor of one element, to an int, a float or a bool."""
        value = self.value(item)
        return value if value.type() == TYPES[kind] else self.call(_CASTS[kind], value)

    @contextmanager
    def inside(self, node: torch.Node) -> Iterator[torch.Block]:
        """Adds a block to a node, and builds in it."""
        block = node.addBlock()
        with self.graph.insert_point_guard(block.returnNode()):
            yield block

    def require(self, condition: Any, template: str, *args: Any) -> None:
        """Makes the model fail unless a condition holds. Each `{}` stands for one of `args`."""
        branch = self.node("prim::If", [condition], [])
        branch.addBlock()
        self._fail_in(branch, template, args)

    def require_rank(self, tensor: torch.Value, rank: int, template: str, *args: Any) -> None:
        """Checks a tensor's rank, in the form from which `ptconvert.ranks` learns it."""
        branch = self.node(
            "prim::If", [self.call("aten::ne", self.call("aten::dim", tensor), rank)], []
        )
        self._fail_in(branch, template, args)
        branch.addBlock()

    def _fail_in(self, branch: torch.Node, template: str, args: Sequence[Any]) -> None:
        with self.inside(branch):
            message = self.call("aten::format", template, *args) if args else template
            self.node("prim::RaiseException", [message, None], [])
