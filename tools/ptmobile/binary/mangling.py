"""Reads the qualified name out of an Itanium C++ symbol.

Parameter types are spelt differently on each platform and by each standard library; the name is
not, so it is what ties a symbol in any object file to the operator index.
"""

from __future__ import annotations

import re

_SPECIAL = {"TV": "vtable ", "TI": "typeinfo ", "TS": "typeinfo ", "TH": "", "TW": ""}
_START = re.compile(r"_Z(TV|TI|TS|TH|TW)?(N[KVrRO]*)?")
_STUB_TYPE = "_DECLARE_DISPATCH_type"
_LENGTH = re.compile(r"([BL]?)(\d+)")


def qualified_name(symbol: str) -> str:
    """The name up to any template arguments: `_ZN2at6native3addE...` is `at::native::add`."""
    start = _START.match(symbol)
    if not start:
        return symbol
    parts, position = [], start.end()
    while True:
        if length := _LENGTH.match(symbol, position):
            position = length.end() + int(length[2])
            if length[1] != "B":  # an ABI tag
                parts.append(symbol[length.end() : position])
            if start[2]:
                continue
        elif symbol.startswith("St", position):
            parts.append("std")
            position += 2
            continue
        else:
            code = symbol[position : position + 2]
            if parts and re.fullmatch(r"C\d", code):
                parts.append(parts[-1])
            elif parts and re.fullmatch(r"D\d", code):
                parts.append(f"~{parts[-1]}")
            elif code[:1].islower():
                parts.append(f"operator_{code}")
        break
    return _SPECIAL.get(start[1], "") + "::".join(parts) if parts else symbol


def entry_point(name: str) -> str | None:
    """The operator's struct, if a qualified name is that of an entry point."""
    match = re.fullmatch(r"at::_ops::(\w+)::(?:call|redispatch)", name)
    return match[1] if match else None


def stub_of_kernel(symbol: str) -> str:
    """The dispatch stub's name, if the symbol is the pointer to its kernel, and else ""."""
    head, found, _ = symbol.partition(_STUB_TYPE)
    for length in _LENGTH.finditer(head) if found and symbol.endswith("7DEFAULTE") else ():
        # Digits before the length belong to the name before.
        if length[2].endswith(str(len(head) - length.end() + len(_STUB_TYPE))):
            return head[length.end() :]
    return ""


def names_variable(symbol: str) -> bool:
    """Whether a symbol is data. A function's symbol goes on after its name, with its parameters."""
    parts = qualified_name(symbol).split("::")
    return symbol.replace("B5cxx11", "") == f"_ZN{''.join(f'{len(p)}{p}' for p in parts)}E"
