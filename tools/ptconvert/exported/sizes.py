"""Reads the expressions in which torch.export states sizes and the conditions on them."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from typing import Any

from ptconvert.exported.builder import Builder
from ptconvert.exported.parse import Unsupported

_OPERATORS: dict[type, str] = {
    ast.Add: "aten::add",
    ast.And: "aten::__and__",
    ast.BitAnd: "aten::__and__",
    ast.BitOr: "aten::__or__",
    ast.Div: "aten::div",
    ast.Eq: "aten::eq",
    ast.FloorDiv: "aten::floordiv",
    ast.Gt: "aten::gt",
    ast.GtE: "aten::ge",
    ast.Lt: "aten::lt",
    ast.LtE: "aten::le",
    ast.Mod: "aten::remainder",
    ast.Mult: "aten::mul",
    ast.Not: "aten::__not__",
    ast.NotEq: "aten::ne",
    ast.Or: "aten::__or__",
    ast.Pow: "aten::pow",
    ast.Sub: "aten::sub",
    ast.USub: "aten::neg",
}
# By their last name, in lower case: sizes use SymPy's functions, and conditions use Python's.
_FOLDS = {
    "add": "aten::add",
    "floordiv": "aten::floordiv",
    "max": "prim::max",
    "min": "prim::min",
    "mod": "aten::remainder",
    "mul": "aten::mul",
    "pow": "aten::pow",
    "pythonmod": "aten::remainder",
    "sym_max": "prim::max",
    "sym_min": "prim::min",
}
_FUNCTIONS = {
    "_sym_sqrt": "aten::sqrt",
    "abs": "prim::abs",
    "ceil": "aten::ceil",
    "float": "aten::Float",
    "floor": "aten::floor",
    "int": "aten::Int",
    "round": "aten::round",
    "sqrt": "aten::sqrt",
    "sym_float": "aten::Float",
    "trunc": "aten::Int",
}


def read(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def symbol(tree: ast.expr) -> str | None:
    match tree:
        case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
            return name
    return None


def _integer(tree: ast.expr) -> int | None:
    match tree:
        case ast.Call(ast.Name("Integer"), [inner]):
            return int(ast.literal_eval(inner))
    return None


def linear(tree: ast.expr) -> tuple[str, int, int] | None:
    """Reads `a * symbol + b`, the form of every size that a user can declare, with a > 0."""
    if name := symbol(tree):
        return name, 1, 0
    match tree:
        case ast.Call(ast.Name("Add" | "Mul" as function), [left, right]):
            for number, rest in ((_integer(left), right), (_integer(right), left)):
                if number is not None and (inner := linear(rest)):
                    name, a, b = inner
                    if function == "Add":
                        return name, a, b + number
                    return (name, a * number, b * number) if number > 0 else None
    return None


def evaluate(builder: Builder, tree: ast.expr, look_up: Callable[[ast.expr], Any]) -> Any:
    """Adds the nodes that compute an expression. `look_up` gives the values that it names."""

    def apply(op: str, *args: ast.expr) -> Any:
        values = [evaluate(builder, arg, look_up) for arg in args]
        if len(values) == 1:
            return builder.call(op, *values)
        return functools.reduce(functools.partial(builder.call, op), values)

    if (number := _integer(tree)) is not None:
        return number
    match tree:
        case ast.Constant(int(value) | float(value)):
            return value
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            return apply(_OPERATORS[type(op)], left, right)
        case ast.BoolOp(op, operands):
            return apply(_OPERATORS[type(op)], *operands)
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), args):
            if function := (_FOLDS if len(args) > 1 else _FUNCTIONS).get(name.lower()):
                return apply(function, *args)
    if (found := look_up(tree)) is None:
        raise Unsupported(f"a condition on sizes that uses {ast.unparse(tree)[:80]!r}")
    return found
