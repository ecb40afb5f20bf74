"""Finds the constants that bytecode passes to its operators."""

from __future__ import annotations

from collections.abc import Sequence

from ptmobile.models.facts import Facts
from ptmobile.models.info import UNKNOWN, Argument
from ptmobile.models.refusals import damaged

_MAX_ARGUMENTS = 32
# These replace the top of the stack. A tensor's own dtype is no new one, so it counts as None.
_ON_TOP: dict[str, Argument] = {
    **dict.fromkeys(("DTYPE", "prim::dtype", "prim::layout"), None),
    **dict.fromkeys(("DEVICE", "prim::device", "GET_ATTR"), UNKNOWN),
}
_KEEP_STACK = ("DROPR", "aten::device", "prim::unchecked_cast")  # A device stands as its name.


def add_calls(
    code: Sequence[tuple[str, int, int]],
    operators: Sequence[tuple[str, int | None]],
    constants: Sequence[object],
    facts: Facts,
) -> None:
    """Follows the top of the stack through plain pushes and registers, and forgets it elsewhere.

    An instruction is its name and its operands X and N. One instruction writes each register.
    """
    joins = {at + x for at, (name, x, _) in enumerate(code) if name in ("JF", "JMP", "LOOP")}
    known = [_argument(constant) for constant in constants]
    registers: dict[int, Argument] = {}
    stack: list[Argument] = []
    for at, (name, x, _) in enumerate(code):
        if name in ("OP", "LOADC") and not 0 <= x < len(operators if name == "OP" else known):
            raise damaged("its bytecode uses an operator or a constant that it does not list")
        if at in joins:
            stack = []
        if name == "OP":
            name, count = operators[x]
            top = stack[-min(count or _MAX_ARGUMENTS, _MAX_ARGUMENTS) :]
            facts.calls.setdefault(name, set()).add((count, tuple(top)))
        if name == "LOADC":
            stack.append(known[x])
        elif name in ("LOAD", "MOVE"):
            stack.append(registers.get(x, UNKNOWN))
        elif name == "STORE":
            registers[x] = stack.pop() if stack else UNKNOWN
        elif name in _ON_TOP:
            stack[-1:] = [_ON_TOP[name]]
        elif name not in _KEEP_STACK:
            stack = []


def _argument(constant: object) -> Argument:
    if isinstance(constant, bool):
        return None
    return constant if constant is None or isinstance(constant, int | str) else UNKNOWN
