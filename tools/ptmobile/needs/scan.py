"""Finds what a user's compiled C++ asks of the runtime."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ptmobile.binary import Object, entry_point, qualified_name
from ptmobile.catalog.index import Index
from ptmobile.needs.need import ANY, Need

_CLASS = "torch::detail::class_base::"
_REGISTERS = re.compile(rf"torch::Library::|c10::RegisterOperators::|{_CLASS}")
_LOOKS_UP = re.compile(r"c10::Dispatcher::find(Schema|Op)")
_NAME = re.compile(r"[A-Za-z_][\w:.]*(?=\s*\(|$)")
# The variable that each TORCH_LIBRARY or TORCH_LIBRARY_FRAGMENT defines.
_LIBRARY = re.compile(r"TORCH_LIBRARY_(?:static_init_(\w+)|FRAGMENT_static_init_(\w+)_\d+)$")
# `def` with a function, and RegisterOperators: one std::string is the name's only use.
_DEFINES_INLINE = re.compile(r"_ZNR?5torch7Library4_def.*11CppFunction|_ZN3c1017RegisterOperators")
# Any optimisation inlines std::char_traits<char>::length.
_UNOPTIMISED = "11char_traitsIcE6length"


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
            names=sorted({*names, *_names_without_text(item, used)}) if registers else (),
            scanned=True,
        )


def _names_without_text(item: Object, used: Iterable[str]) -> Iterator[str]:
    """An optimiser builds a short std::string from numbers in the code, and drops its text.

    A library's namespace is still in a symbol. Where a name may be gone, any is taken as defined:
    the runtime checks each model again before it loads it.
    """
    matches = (_LIBRARY.search(qualified_name(name)) for name in item.local_names())
    namespaces = [match[1] or match[2] for match in matches if match]
    yield from namespaces
    symbols = [symbol.name for symbol in item.symbols()]
    if any(_UNOPTIMISED in name for name in symbols):
        return
    if any(map(_DEFINES_INLINE.match, symbols)):
        yield from (f"{namespace}::{ANY}" for namespace in namespaces or [ANY])
    if any(name.startswith(_CLASS) for name in used):
        yield f"{ANY}.{ANY}"
