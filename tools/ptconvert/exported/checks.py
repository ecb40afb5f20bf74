"""Makes a method refuse the arguments that its graph was not exported for."""

from __future__ import annotations

import ast
from typing import Any

import torch

from ptconvert.exported import sizes
from ptconvert.exported.builder import Builder
from ptconvert.exported.program import Program, Value

_WRONG = "{} is {}, but the model was exported for {}."
_NO_LIMIT = 2**62


class Checks:
    def __init__(self, builder: Builder, program: Program) -> None:
        self._b = builder
        self._program = program
        self._symbols: dict[str, tuple[torch.Value, str]] = {}  # Its value, and what set that.
        self._derived: list[tuple[str, torch.Value, ast.expr]] = []

    def leaf(self, name: str, expected: Any, given: torch.Value) -> None:
        """Checks one tensor or number. `name` is how messages call it."""
        b = self._b
        if expected is None:
            is_none = b.call("aten::__is__", given, None)
            b.require(is_none, _WRONG, name, "not None", "None")
        elif not isinstance(expected, Value):
            b.require(b.call("aten::eq", given, expected), _WRONG, name, given, expected)
        elif expected.kind is int:
            self._size(name, expected.sizes[0], given)
        elif expected.kind is torch.Tensor:
            self._tensor(name, expected, given)

    def _tensor(self, name: str, expected: Value, given: torch.Value) -> None:
        b = self._b
        same_dtype = b.call("aten::eq", b.call("prim::dtype", given), expected.dtype)
        dtype = str(expected.dtype).removeprefix("torch.")
        b.require(same_dtype, "{} has the wrong dtype: the model was exported for {}.", name, dtype)
        shape, label, rank = (
            b.call("aten::size", given),
            f"The shape of {name}",
            len(expected.sizes),
        )
        b.require_rank(given, rank, _WRONG, label, shape, f"{rank} dimensions")
        if rank and all(isinstance(size, int) for size in expected.sizes):
            fixed = list(expected.sizes)
            b.require(b.call("aten::eq", shape, fixed), _WRONG, label, shape, fixed)
            return
        for dim, size in enumerate(expected.sizes):
            self._size(f"Dimension {dim} of {name}", size, b.call("aten::__getitem__", shape, dim))

    def _size(self, name: str, expected: int | str, given: torch.Value) -> None:
        b = self._b
        if isinstance(expected, int):
            b.require(b.call("aten::eq", given, expected), _WRONG, name, given, expected)
            return
        tree = sizes.read(expected)
        form = sizes.linear(tree)
        if not form or form[0] in self._symbols:
            self._derived.append((name, given, tree))
            return
        symbol, step, offset = form
        low, high = self._program.ranges.get(symbol, (None, None))
        if high is not None and high * step >= _NO_LIMIT:
            high = None
        if (low, high, step, offset) == (2, None, 1, 0):
            low = 1  # Export writes this range when none was declared, and PyTorch accepts 1 too.
        number, tests = given, []
        if (step, offset) != (1, 0):
            shifted = b.call("aten::sub", given, offset)
            number = b.call("aten::floordiv", shifted, step)
            tests.append(b.call("aten::eq", b.call("aten::remainder", shifted, step), 0))
        bounds = (("aten::ge", low), ("aten::le", high))
        tests += [b.call(op, number, bound) for op, bound in bounds if bound is not None]
        least, most = (None if bound is None else bound * step + offset for bound in (low, high))
        allowed = f"{least} or more" if most is None else f"{least or 0} to {most}"
        for test in tests:
            b.require(test, _WRONG, name, given, allowed + f", in steps of {step}" * (step > 1))
        self._symbols[symbol] = number, name

    def relations(self, arguments: dict[str, Any]) -> None:
        """Checks the sizes against each other. `arguments` holds the graph's values, nested."""
        b = self._b
        for name, given, tree in self._derived:
            symbols = {sizes.symbol(n) for n in ast.walk(tree) if isinstance(n, ast.expr)}
            sources = [source for s, (_, source) in self._symbols.items() if s in symbols]
            wanted = sizes.evaluate(b, tree, self._symbol)
            template = "{} is {}, but must be {} to agree with {}."
            others = " and ".join(source[0].lower() + source[1:] for source in sources)
            b.require(b.call("aten::eq", given, wanted), template, name, given, wanted, others)
        for guard in dict.fromkeys(self._program.guards):
            if ".stride()" in guard or ".storage_offset()" in guard:
                continue  # The graph no longer depends on these.
            holds = sizes.evaluate(b, sizes.read(guard), lambda tree: self._named(tree, arguments))
            b.require(b.cast(holds, bool), "The model was exported for inputs where {}.", guard)

    def _symbol(self, tree: ast.expr) -> torch.Value | None:
        return self._symbols.get(sizes.symbol(tree) or "", (None, ""))[0]

    def _named(self, tree: ast.expr, arguments: dict[str, Any]) -> Any:
        """Finds what a guard calls `L['x'][0].size()[1]`."""
        match tree:
            case ast.Name("L"):
                return arguments
            case ast.Subscript(ast.Call(ast.Attribute(tensor, "size")), ast.Constant(int(dim))):
                found = self._named(tensor, arguments)
                return None if found is None else self._b.call("aten::size", found, dim)
            case ast.Subscript(inner, ast.Constant(str(key) | int(key))) | ast.Attribute(
                inner, key
            ):
                holder = self._named(inner, arguments)
                if holder is arguments and key not in arguments:  # It is *args or **kwargs.
                    rest = {n: v for n, v in arguments.items() if n.startswith(f"{key}_")}
                    return {**arguments, **dict(enumerate(rest.values()))}
                if isinstance(holder, list | tuple):
                    holder = dict(enumerate(holder))
                return holder.get(key) if isinstance(holder, dict) else None
        return None
