"""Divides a library's bytes by component, file and operator, and among what needs them."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ptmobile.binary import Piece, Role, qualified_name, role_of
from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node
from ptmobile.errors import InputError
from ptmobile.needs.need import Need, dump_needs
from ptmobile.report.carried import held_nodes, scope_of, settings_of
from ptmobile.report.library import Library
from ptmobile.report.origins import HEADERS, LINKER, OWN, Origins
from ptmobile.report.owners import Owners
from ptmobile.selection.closure import ROOT, Scope, Walk
from ptmobile.selection.select import select, start_nodes

_UNSTRIPPED = "Symbols, which stripping removes"
_SECTION_KINDS = {
    Role.CODE: "Code",
    Role.CALL_STUBS: "Code",
    Role.UNWINDING: "Unwinding tables",
    Role.CONSTANTS: "Data",
    Role.DATA: "Data",
}
_FUNCTIONS_KEPT = 16
_OPERATORS_NAMED = 3


@dataclass
class Tree:
    size: int = 0
    children: dict[str, Tree] = field(default_factory=dict)

    def add(self, path: Sequence[str], size: int) -> None:
        self.size += size
        if path and size:
            self.children.setdefault(path[0], Tree()).add(path[1:], size)

    def largest(self) -> list[tuple[str, Tree]]:
        return sorted(self.children.items(), key=lambda item: (-item[1].size, item[0]))


@dataclass(frozen=True)
class Cost:
    source: str
    operators: int
    only: int  # the bytes that nothing else needs
    whole: int  # all that it needs, the runtime's base included


@dataclass(frozen=True)
class Breakdown:
    tree: Tree
    mapped: bool = False  # whether a link map said where bytes came from
    base: int = 0  # the bytes that are there whatever the models are
    costs: Sequence[Cost] = ()
    operators: Mapping[str, int] = field(default_factory=dict)  # by `family`: its own bytes


def family(operator: str) -> str:
    """Overloads and in-place forms share their code, so they count as one."""
    return re.sub(r"(?<!_)_$", "", operator.partition(".")[0])


def by_section(library: Library) -> Breakdown:
    """All that a library shows without its link map."""
    tree = Tree()
    for name, size, loaded in library.binary.sections():
        kind = _SECTION_KINDS.get(role_of(name), LINKER)
        tree.add((_UNSTRIPPED if _is_debug(name, loaded) else kind, name), size)
    tree.add(HEADERS[:2], len(library.binary.data) - tree.size)
    return Breakdown(tree)


def _is_debug(section: str, loaded: bool) -> bool:
    return not loaded and role_of(section) is Role.SYMBOLS


def by_origin(
    index: Index, library: Library, pieces: Sequence[Piece], needs: Sequence[Need]
) -> Breakdown:
    _check_map(library, pieces)
    contents = library.contents
    called = {name for need in needs for name in start_nodes(index, Need("", symbols=need.symbols))}
    walk = held_nodes(index, contents, sorted(called))
    owners = Owners(index, walk, library.binary.architecture)
    origins = Origins(index)
    groups: dict[tuple[str, str, frozenset[str]], Counter[str]] = defaultdict(Counter)
    for piece in pieces:
        origin = origins.of(piece)
        key = (origin.component, origin.file, owners.of(origin, piece.symbol))
        groups[key][_function(piece)] += piece.size

    held = {*contents.roots, *contents.operators}
    plain = Scope(False, contents.xnnpack, contents.qnnpack, nested=False)
    starts = [(name, "") for name in index.base]
    users = _operators_by_node(index, scope_of(contents), held, owners)
    leaves: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    own: Counter[str] = Counter()
    optional: Counter[frozenset[str]] = Counter()
    always = owners.with_backends(Walk(index, plain, ran=()).visit(starts))
    loading = owners.with_backends(Walk(index, plain, ran=held).visit(starts))
    for (component, file, nodes), functions in groups.items():
        operators = sorted({o for n in nodes for o in users[n]} if always.isdisjoint(nodes) else ())
        leaves[(component, file, *_label(operators, bool(nodes)))] += functions
        if len(operators) == 1:
            own[operators[0]] += functions.total()
        if nodes and loading.isdisjoint(nodes):
            optional[nodes] += functions.total()

    tree = _tree(library, leaves)
    apart = sum(tree.children[name].size for name in (OWN, _UNSTRIPPED) if name in tree.children)
    base = tree.size - apart - optional.total()
    return Breakdown(tree, True, base, _costs(index, library, needs, owners, optional, base), own)


def _check_map(library: Library, pieces: Sequence[Piece]) -> None:
    sections = {x.name: x.size for x in library.binary.sections() if role_of(x.name) is Role.CODE}
    code = sum(piece.size for piece in pieces if piece.section in sections)
    actual = sum(sections.values())
    if code != actual or sum(piece.size for piece in pieces) > len(library.binary.data):
        cause = f"does not match the link map: its code is {actual:,} bytes, the map's {code:,}"
        raise InputError(
            library.binary.file, cause, "give the map from the link that made this library"
        )


def _function(piece: Piece) -> str:
    if not piece.symbol:
        return f"({piece.section})"
    # A lambda or a static variable counts with the function that it is in.
    symbol = re.sub(r"^_Z(GV|T[VIS])?Z+", "_Z", piece.symbol)
    return qualified_name(symbol).replace("_GLOBAL__N_1::", "")[:120]


def _operators_by_node(
    index: Index, scope: Scope, operators: Iterable[str], owners: Owners
) -> dict[str, set[str]]:
    """The operators that reach each node without going through another operator."""
    users = defaultdict(set)
    for operator in operators:
        starts = [(node(kind, operator), "") for kind in (ROOT, kinds.CALL)]
        for name in owners.with_backends(Walk(index, scope, ran=()).visit(starts)):
            users[name].add(family(operator))
    return users


def _label(operators: Sequence[str], indexed: bool) -> tuple[str, ...]:
    if not operators:
        return ("no particular operator",) if indexed else ()
    if len(operators) > _OPERATORS_NAMED:
        return (f"shared by {len(operators)} operators",)
    return (", ".join(operators),)


def _tree(library: Library, leaves: Mapping[tuple[str, ...], Counter[str]]) -> Tree:
    tree = Tree()
    for path, functions in leaves.items():
        ranked = sorted(functions.items(), key=lambda item: (-item[1], item[0]))
        for rank, (name, size) in enumerate(ranked):
            tree.add((*path, name if rank < _FUNCTIONS_KEPT else "smaller functions"), size)
    for name, size, loaded in library.binary.sections():
        if _is_debug(name, loaded):
            tree.add((_UNSTRIPPED, name), size)
    tree.add(HEADERS[:2], len(library.binary.data) - tree.size)
    return tree


def _costs(
    index: Index,
    library: Library,
    needs: Sequence[Need],
    owners: Owners,
    optional: Counter[frozenset[str]],
    base: int,
) -> list[Cost]:
    """Selects for each source alone, and sees which of the library's bytes that reaches."""
    closures: dict[str, tuple[int, list[frozenset[str]]]] = {}
    sources = {}
    for source, own in _by_source(needs).items():
        # Versions of one model differ in their weights alone.
        key = dump_needs(dataclasses.replace(need, source="") for need in own)
        if key not in closures:
            selection = select(index, own, settings_of(library.contents))
            reached = owners.with_backends(name for walk in selection.walks for name in walk)
            used = [nodes for nodes in optional if not reached.isdisjoint(nodes)]
            closures[key] = (len(selection.operators), used)
        sources[source] = closures[key]
    sharers = Counter(nodes for _, used in sources.values() for nodes in used)
    costs = [
        Cost(
            source,
            operators,
            only=sum(optional[nodes] for nodes in used if sharers[nodes] == 1),
            whole=base + sum(optional[nodes] for nodes in used),
        )
        for source, (operators, used) in sources.items()
    ]
    return sorted(costs, key=lambda cost: (-cost.only, -cost.whole, cost.source))


def _by_source(needs: Sequence[Need]) -> dict[str, list[Need]]:
    """A stored trace counts with its model, or the two would seem to share all that they need."""
    stored = {n.source for n in needs if n.trace and n.source.endswith((".yaml", ".yml", ".json"))}
    ran = {n.source: set(n.trace.operators) for n in needs if n.trace and n.source not in stored}
    sources = defaultdict(list)
    for need in needs:
        traced = need.trace.operators if need.trace and need.source in stored else None
        models = [model for model in ran if ran[model].issuperset(traced)] if traced else []
        sources[min(models, key=lambda m: (len(ran[m]), m), default=need.source)].append(need)
    return sources
