"""Finds what a user's compiled C++ asks of the runtime."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ptmobile.elf import Object
from ptmobile.index import Index
from ptmobile.mangling import entry_point, qualified_name
from ptmobile.needs import Need

_REGISTERS = re.compile(r"torch::Library::|c10::RegisterOperators::|torch::detail::class_base::")
_LOOKS_UP = re.compile(r"c10::Dispatcher::find(Schema|Op)")
_NAME = re.compile(r"[A-Za-z_][\w:.]*(?=\(|$)")


def scan(index: Index, objects: Iterable[Object], source: str) -> Iterator[Need]:
    """One need for each object that uses PyTorch."""
    for item in objects:
        used = {qualified_name(symbol.name) for symbol in item.symbols() if not symbol.defined}
        calls = {index.entry_points.get(entry_point(name) or "", "") for name in used} - {""}
        symbols = used & index.symbols.keys()
        registers, looks_up = any(map(_REGISTERS.match, used)), any(map(_LOOKS_UP.match, used))
        if not (calls or symbols or registers or looks_up):
            continue
        texts = list(item.strings()) if registers or looks_up else []
        names = {match[0] for match in map(_NAME.match, texts) if match}
        found = (o for name in names if looks_up for o in index.overloads.get(name, ()))
        classes = {c for t in texts for c in re.findall(r"torch\.classes\.(\w+\.\w+)", t)}
        yield Need(
            f"{re.sub(r'([.]pic)?[.]o$', '', item.name)} in {source}",
            optional=sorted(found),
            calls=sorted(calls),
            symbols=sorted(symbols),
            classes=sorted(classes & index.classes),
            names=sorted(names) if registers else (),
        )
