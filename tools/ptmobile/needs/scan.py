"""Finds what a user's compiled C++ asks of the runtime."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ptmobile.binary import Object, entry_point, qualified_name
from ptmobile.catalog.index import Index
from ptmobile.needs.need import ANY, Need

_CLASS = "torch::detail::class_base::"
_REGISTERS = re.compile(rf"torch::Library::|c10::RegisterOperators::|{_CLASS}")
_LOOKS_UP = re.compile(r"c10::Dispatcher::find(Schema|Op)")
_NAME = re.compile(r"([A-Za-z_][\w:.]*)(?:\s*(\()|$)")
# The variable that each TORCH_LIBRARY or TORCH_LIBRARY_FRAGMENT defines.
_LIBRARY = re.compile(r"TORCH_LIBRARY_(?:static_init_(\w+)|FRAGMENT_static_init_(\w+)_\d+)$")
# `def` with a function, and RegisterOperators, need no schema: a name alone defines an operator.
_DEFINES_BY_NAME = re.compile(r"_ZNR?5torch7Library4_def.*11CppFunction|_ZN3c1017RegisterOperators")
_DEFINES = re.compile(r"_ZNR?5torch7Library4_def|_ZN3c1017RegisterOperators")
# Any optimisation inlines std::char_traits<char>::length.
_UNOPTIMISED = "11char_traitsIcE6length"


def scan(
    index: Index, objects: Iterable[Object], source: str, unoptimised: Sequence[Object] = ()
) -> Iterator[Need]:
    """One need for each object that uses PyTorch. `unoptimised` are copies, of the same names."""
    for item in objects:
        used = {qualified_name(symbol.name) for symbol in item.symbols() if not symbol.defined}
        calls = {index.entry_points.get(entry_point(name) or "", "") for name in used} - {""}
        symbols = used & index.symbols.keys()
        registers, looks_up = any(map(_REGISTERS.match, used)), any(map(_LOOKS_UP.match, used))
        if not (calls or symbols or registers or looks_up):
            continue
        copies = [copy for copy in unoptimised if _stem(copy) == _stem(item)]
        texts = (
            [t for copy in copies or [item] for t in copy.strings()]
            if registers or looks_up
            else []
        )
        names = {match[1] for match in map(_NAME.match, texts) if match}
        found = (o for name in names if looks_up for o in index.overloads.get(name, ()))
        classes = {c for t in texts for c in re.findall(r"torch\.classes\.(\w+\.\w+)", t)}
        defined = {
            n for copy in copies or [item] if registers for n in _defined(copy, bool(copies))
        }
        yield Need(
            f"{_stem(item)} in {source}",
            optional=sorted(found),
            calls=sorted(calls),
            symbols=sorted(symbols),
            classes=sorted(classes & index.classes),
            names=sorted(defined),
            scanned=True,
        )


def _stem(item: Object) -> str:
    return re.sub(r"(\.pic)?\.o$", "", item.name)


def _defined(item: Object, unoptimised: bool) -> Iterator[str]:
    """What an object registers, in the form of `Need.names`.

    An optimiser builds a short std::string from numbers in the code, and drops its text. So for a
    prebuilt object, any name that may be gone is taken as defined, in the namespace that a symbol
    still shows. The runtime checks each model again before it loads it.
    """
    symbols = [symbol.name for symbol in item.symbols()]
    exact = unoptimised or any(_UNOPTIMISED in name for name in symbols)
    matches = (_LIBRARY.search(qualified_name(name)) for name in item.local_names())
    namespaces = [match[1] or match[2] for match in matches if match]
    texts = [(match[1], bool(match[2])) for match in map(_NAME.match, item.strings()) if match]
    words = [name for name, is_schema in texts if name.isidentifier() and not is_schema]
    yield ANY  # It registers something, if only kernels.
    yield from namespaces or words
    by_name = any(map(_DEFINES_BY_NAME.match, symbols))
    if any(map(_DEFINES.match, symbols)):
        names = [name for name, is_schema in texts if is_schema or by_name]
        for name in names + [ANY] * (by_name and not exact):
            yield from [name] if "::" in name else (f"{n}::{name}" for n in namespaces or [ANY])
    if any(qualified_name(name).startswith(_CLASS) for name in symbols):
        # `torch::class_` names its own namespace, which need not be the library's.
        yield from words
        yield from (f"{ANY}.{name}" for name in (words if exact else [ANY]))
