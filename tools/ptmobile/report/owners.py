"""Ties the bytes of a library to nodes of the operator index.

The index knows only global symbols, and most of a kernel's bytes are in local ones. Those go to the
nodes of their file that they are named after, or else to all the selected nodes of that file.
"""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from ptmobile.binary import qualified_name
from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node, split_node
from ptmobile.generate.stubs import backend_stubs
from ptmobile.report import origins
from ptmobile.report.origins import Origin
from ptmobile.selection.closure import Walk

_BACKEND_FILE = "backend"  # a kind of node of our own: one file of XNNPACK or QNNPACK
_LENGTH = re.compile(r"\d+")
# What PyTorch and the generator put around an operator's name to name its code.
_AFFIXES = re.compile(
    r"^(wrapper|structured|select)_((Quantized)?CPU|Composite[A-Za-z]+)?_*"
    r"|(_(stub|kernel|impl|cpu|functional|inplace))+$"
)


class Owners:
    def __init__(self, index: Index, held: Walk, architecture: str | None) -> None:
        self._backends = index.backends(architecture) if architecture else None
        self._in_file: dict[str, set[str]] = defaultdict(set)
        self._named: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._exact: dict[str, set[str]] = defaultdict(set)
        self._backend_files = functools.cache(self._find_backend_files)
        defined = [(name, definition.file) for name, definition in held.definitions]
        for name in held:
            kind, operator = split_node(name)
            known = index.operators.get(operator)
            if kind in (kinds.CALL, kinds.LOOKUP) and known and known.symbol:
                defined.append((name, kinds.GENERATED))
        for name, file in defined:
            self._exact[name.partition("#")[0]].add(name)
            # An initialiser is reached whenever its file is, so it tells nothing apart.
            if split_node(name)[0] != kinds.INITIALISER:
                self._in_file[file].add(name)
                self._named[file, _stem(index, name)].add(name)
        self._whole = {file: frozenset(names) for file, names in self._in_file.items()}

    def of(self, origin: Origin, symbol: str) -> frozenset[str]:
        """The bytes are needed if any of these nodes is. With none, they always are."""
        if origin.component in (origins.XNNPACK, origins.QNNPACK):
            return frozenset({node(_BACKEND_FILE, f"{origin.component.lower()}_{origin.file}")})
        in_file = self._whole.get(origin.indexed, frozenset())
        if exact := in_file.intersection(self._exact.get(qualified_name(symbol), ())):
            return exact
        for word in _identifiers(symbol):
            if named := self._named.get((origin.indexed, _AFFIXES.sub("", word))):
                return frozenset(named)
        return in_file

    def with_backends(self, nodes: Iterable[str]) -> set[str]:
        """The nodes, and the backends' files that they reach."""
        names = set(nodes)
        entries = frozenset(n for n in names if n == kinds.QNNPACK or n.startswith("xnn_"))
        return names | self._backend_files(entries) if entries else names

    def _find_backend_files(self, entries: frozenset[str]) -> set[str]:
        stubs = backend_stubs(self._backends, sorted(entries)) if self._backends else ()
        return {node(_BACKEND_FILE, PurePosixPath(name).stem) for _, name, _ in stubs}


def _stem(index: Index, name: str) -> str:
    kind, rest = split_node(name)
    if kind in (kinds.KERNEL, kinds.CALL, kinds.LOOKUP):
        known = index.operators.get(rest.partition(" ")[0])
        return _AFFIXES.sub("", known.symbol if known else rest)
    parts = re.split(r"::|\.", rest.partition("#")[0])
    if kind in (kinds.OPERATOR, kinds.PRIM):
        return parts[1]
    # A structured kernel's `impl` and `meta` are named by their class.
    return _AFFIXES.sub("", parts[-2] if parts[-1] in ("impl", "meta") else parts[-1])


def _identifiers(symbol: str) -> Iterator[str]:
    """Every name in a mangled symbol, those in its template arguments too."""
    position = 0
    while length := _LENGTH.search(symbol, position):
        position = length.end()
        word = symbol[position : position + int(length[0][-3:])]
        # Substitutions and literals hold digits too, as in `S3_` and `Li4E`.
        if re.match(r"[a-z]|_[a-zA-Z_]{2}|[A-Z][a-z]{2}", word):
            position += len(word)
            yield word
