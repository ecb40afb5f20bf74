"""Writes the nodes of a program as TorchScript IR."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ptconvert.exported.builder import ARITHMETIC, TYPES, Builder
from ptconvert.exported.program import SAME, Block, Node, Value, schema_of, values_in

_TENSOR = TYPES[torch.Tensor]
_FOREVER = 2**63 - 1


def is_special(op: str) -> bool:
    """Tells whether an operator has a translation of its own."""
    return op in _SPECIAL


def _kind(arg: Any) -> type:
    return arg.kind if isinstance(arg, Value) else type(arg)


@functools.cache
def _overload_for_numbers(op: str, numbers: frozenset[str]) -> str | None:
    """Finds the overload that takes a Scalar for each of the arguments `numbers`."""
    schema = schema_of(op)
    assert schema
    wanted = [(a.name, "number" if a.name in numbers else str(a.type)) for a in schema.arguments]
    for other in torch._C._jit_get_schemas_for_operator(schema.name):
        name = f"{other.name}.{other.overload_name}".rstrip(".")
        if [(a.name, str(a.type)) for a in other.arguments] == wanted and schema_of(name):
            return name
    return None


class Emitter:
    def __init__(self, builder: Builder, fetch: Callable[[Value], torch.Value]) -> None:
        """`fetch` adds the nodes that read a stored tensor."""
        self._b = builder
        self._fetch = fetch
        self._values: dict[Value, torch.Value] = {}

    def get(self, item: Any) -> torch.Value:
        if not isinstance(item, Value):
            return self._b.value(item)
        return self._fetch(item) if item.stored else self._values[item]

    def bind(self, value: Any, result: torch.Value) -> None:
        if isinstance(value, list):
            parts = self._b.node("prim::ListUnpack", [result], [_TENSOR] * len(value))
            self._bind_all(value, list(parts.outputs()))
        elif isinstance(value, Value):
            self._values[value] = self._laid_out(value, result) if value.keeps_strides else result

    def block(self, block: Block, arguments: Sequence[torch.Value] = ()) -> list[torch.Value]:
        """Adds a block's nodes, and gives its results."""
        self._bind_all(block.parameters, arguments)
        for node in block.nodes:
            if node.op in _SPECIAL:
                _SPECIAL[node.op](self, node)
            elif node.op in ARITHMETIC:
                self._arithmetic(node)
            else:
                self._operator(node)
        return [self.get(result) for result in block.results]

    def _bind_all(self, values: Sequence[Any], results: Sequence[torch.Value]) -> None:
        for value, result in zip(values, results, strict=True):
            self.bind(value, result)

    def _laid_out(self, value: Value, tensor: torch.Value) -> torch.Value:
        """Gives a tensor the order in memory that it had under export."""
        order = dims = list(range(len(value.sizes)))
        if None not in value.strides:
            order = sorted(dims, key=lambda dim: -(value.strides[dim] or 0))
        if order != dims:
            tensor = self._b.call("aten::permute", tensor, order)
        if value.node:
            tensor = self._b.call("aten::contiguous", tensor)
        else:  # A caller's tensor can also start in the middle of its storage.
            tensor = self._b.node("aten::clone", [tensor, torch.contiguous_format], [_TENSOR])
            tensor = tensor.output()
        if order != dims:
            tensor = self._b.call("aten::permute", tensor, [order.index(dim) for dim in dims])
        return tensor

    def _arithmetic(self, node: Node) -> None:
        args, op = [self.get(arg) for arg in node.args.values()], ARITHMETIC[node.op]
        result = self._b.call(op, *args) if op else args[0]
        for output in values_in(node.outputs):
            self.bind(output, self._b.cast(result, output.kind))

    def _operator(self, node: Node) -> None:
        schema = schema_of(node.op)
        assert schema
        args = dict(node.args)
        if node.op == "aten::batch_norm":  # The converter folds it only where it knows the rank.
            self._b.require_rank(self.get(node.first), len(node.first.sizes), "Wrong rank.")
        dtype = next((value.dtype for value in values_in(node.outputs)), None)
        # Export records `x + 1` as the overload for two tensors.
        numbers = frozenset(
            a.name
            for a in schema.arguments
            if a.type == _TENSOR and _kind(args.get(a.name)) in (int, float, complex)
        )
        if numbers and (overload := _overload_for_numbers(node.op, numbers)):
            schema = schema_of(overload)
            assert schema
        names = [a.name for a in schema.arguments]
        if "layout" in names and args.get("dtype") is None:
            args["dtype"] = dtype  # The default dtype under export may not have been ours.
        inputs = [
            self._argument(node, args[a.name] if a.name in args else _default(node, a), a.type, a.N)
            for a in schema.arguments
        ]
        results = list(
            self._b.node(schema.name, inputs, [r.type for r in schema.returns]).outputs()
        )
        # TorchScript has no Scalar that is a bool, and the int in its place can widen the result.
        passes_bool = any(
            str(a.type) == "number" and _kind(args.get(a.name)) is bool for a in schema.arguments
        )
        if passes_bool and dtype is torch.bool and "dtype" not in names and not schema.is_mutable:
            results[0] = self._b.call("aten::to", results[0], dtype)
        if results:
            self._bind_all(node.outputs, results)

    def _argument(
        self, node: Node, arg: Any, wanted: torch.Type, length: int | None
    ) -> torch.Value:
        if arg is None:
            return self._b.value(None)
        if isinstance(wanted, torch.OptionalType):
            wanted = wanted.getElementType()
        if isinstance(wanted, torch.ListType):
            items = arg if isinstance(arg, list | tuple) else [arg] * (length or 1)
            element = wanted.getElementType()
            if element == TYPES[int] and items and all(type(item) is int for item in items):
                return self._b.value(list(items))
            return self._b.list_of(element, [self._argument(node, i, element, None) for i in items])
        kind = _kind(arg)
        if wanted == _TENSOR and kind is not torch.Tensor:
            return self._as_tensor(node, arg)
        if kind is bool and str(wanted) in ("number", "int"):
            return self._converted(arg, int)
        if kind in (bool, int) and str(wanted) in ("float", "bool"):
            return self._converted(arg, float if wanted == TYPES[float] else bool)
        return self.get(arg)

    def _converted(self, arg: Any, kind: type) -> torch.Value:
        is_known = not isinstance(arg, Value)
        return self._b.value(kind(arg)) if is_known else self._b.cast(self.get(arg), kind)

    def _as_tensor(self, node: Node, number: Any) -> torch.Value:
        """Makes a tensor that promotes with the node's first tensor as the number would."""
        kind = _kind(number)
        tensors = [v for v in values_in(list(node.args.values())) if v.kind is torch.Tensor]
        others = [v.dtype for v in tensors if v.dtype is not torch.bool] or [torch.bool]
        dtype = torch.result_type(torch.empty(1, dtype=others[0]), kind(0))
        scalar = self._converted(number, int) if kind is bool else self.get(number)
        return self._b.node("aten::scalar_tensor", [scalar, dtype, *[None] * 3], [_TENSOR]).output()

    def _same(self, node: Node) -> None:
        self.bind(node.outputs[0], self.get(node.first))

    def _assert(self, node: Node) -> None:
        test, message = [*node.args.values(), "an assertion of the model failed"][:2]
        self._b.require(self._b.cast(self.get(test), bool), "{}", message)

    def _choose(self, node: Node) -> None:
        test, *choices = node.args.values()
        then, otherwise = (Block([], [], [choice]) for choice in choices)
        self._cond(Node("cond", {"test": test, "then": then, "else": otherwise}, node.outputs))

    def _cond(self, node: Node) -> None:
        types = [TYPES[_kind(output)] for output in node.outputs]
        branch = self._b.node("prim::If", [self._b.cast(self.get(node.args["test"]), bool)], types)
        for name in ("then", "else"):
            with self._b.inside(branch) as block:
                for result in self.block(node.args[name]):
                    block.registerOutput(result)
        self._bind_all(node.outputs, list(branch.outputs()))

    def _carried(self, node: Node) -> list[torch.Value]:
        """Copies a loop's first values, which are its results if it never runs."""
        return [
            self._b.call("aten::clone", self.get(arg))
            if _kind(arg) is torch.Tensor
            else self.get(arg)
            for arg in node.args["carried"]
        ]

    def _loop(
        self,
        count: Any,
        test: Any,
        carried: Sequence[torch.Value],
        step: Callable[[torch.Value, list[torch.Value]], Sequence[Any]],
    ) -> list[torch.Value]:
        """`step` takes the turn's number and values, and gives whether to go on and new values."""
        types = [value.type() for value in carried]
        loop = self._b.node("prim::Loop", [count, test, *carried], types)
        with self._b.inside(loop) as block:
            turn, *values = (block.addInputToBlock().setType(t) for t in [TYPES[int], *types])
            for result in step(turn, values):
                block.registerOutput(self._b.value(result))
        return list(loop.outputs())

    def _while_loop(self, node: Node) -> None:
        def test(values: Sequence[torch.Value]) -> torch.Value:
            return self._b.cast(self.block(node.args["test"], values)[0], bool)

        def step(_turn: torch.Value, values: list[torch.Value]) -> list[torch.Value]:
            values = self.block(node.args["body"], values)
            return [test(values), *values]

        carried = self._carried(node)
        self._bind_all(node.outputs, self._loop(_FOREVER, test(carried), carried, step))

    def _scan(self, node: Node) -> None:
        """Runs a body on each row, and stacks its results. `map` is a scan that carries nothing."""
        carried, rows = self._carried(node), [self.get(arg) for arg in node.args["rows"]]
        lists = [self._b.list_of(_TENSOR, []) for _ in node.outputs[len(carried) :]]

        def step(turn: torch.Value, values: list[torch.Value]) -> list[Any]:
            row = [self._b.call("aten::select", tensor, 0, turn) for tensor in rows]
            results = self.block(node.args["body"], values + row)
            for collected, result in zip(lists, results[len(carried) :], strict=True):
                self._b.call("aten::append", collected, result)
            return [True, *results[: len(carried)]]

        last = self._loop(self._b.call("aten::size", rows[0], 0), True, carried, step)
        self._bind_all(node.outputs, last + [self._b.call("aten::stack", each) for each in lists])


def _default(node: Node, argument: torch.Argument) -> Any:
    if not (argument.has_default_value() or isinstance(argument.type, torch.OptionalType)):
        raise ValueError(f"{node.op} lacks its argument {argument.name}")
    return argument.default_value


_SPECIAL: dict[str, Callable[[Emitter, Node], None]] = {
    SAME: Emitter._same,
    "aten::_assert_async": Emitter._assert,
    "aten::_assert_async.msg": Emitter._assert,
    "aten::_assert_scalar": Emitter._assert,
    "cond": Emitter._cond,
    "scan": Emitter._scan,
    "torch.sym_ite": Emitter._choose,
    "while_loop": Emitter._while_loop,
}
