"""What a shared library exports."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ptmobile.binary import Object, Symbol, qualified_name
from ptmobile.catalog.data import POLICY, any_name
from ptmobile.errors import InputError

_C_API = "ptmobile_*"
# The Java rules export JNI_OnLoad in case the user's own code has one.
_NEED_NO_MATCH = ("api", "srcs", "JNI_OnLoad")
_PATTERN = re.compile(r"[\w:*~]+")


def exported(
    exports: Sequence[str],
    operators: Iterable[str],
    linked: Sequence[Object],
    own: Sequence[Object],
    sections: Iterable[str] = (),
) -> set[str]:
    """The symbols that `exports` stands for. "api" includes `operators`, structs in `at::_ops`."""
    patterns: list[str] = []
    symbols: set[str] = set()
    for entry in exports or ["srcs" if own else "api"]:
        if entry == "api":
            patterns += (f"at::_ops::{struct}::call" for struct in operators)
            patterns += (name for part in ("lite", *sections) for name in POLICY["api"][part])
        elif entry == "c":
            patterns.append(_C_API)
        elif entry == "srcs":
            # Inline functions and template instances are weak.
            symbols.update(symbol.name for symbol in _visible(own) if not symbol.weak)
        elif _PATTERN.fullmatch(entry):
            patterns.append(entry)
        else:
            fix = 'use "api", "c", "srcs", or a name in which * matches any text, as "myapp::*"'
            raise InputError("exports", f"{entry!r} is not a symbol's name or a pattern", fix)
    wanted = any_name(patterns).fullmatch
    names = {symbol.name for symbol in _visible([*linked, *own])} if patterns else set()
    return symbols | {name for name in names if wanted(qualified_name(name))}


def unmatched(exports: Sequence[str], symbols: Iterable[str], own: Sequence[Object]) -> list[str]:
    """The entries of `exports` that stand for none of the exported symbols."""
    names = set(map(qualified_name, symbols))
    patterns = {x: _C_API if x == "c" else x for x in exports if x not in _NEED_NO_MATCH}
    idle = [x for x, name in patterns.items() if not any(map(any_name([name]).fullmatch, names))]
    return idle + ["srcs"] * ("srcs" in exports and not own)


def _visible(objects: Iterable[Object]) -> Iterator[Symbol]:
    return (s for item in objects for s in item.symbols() if s.defined and s.visible)
