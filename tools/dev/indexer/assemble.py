"""Applies the policy to the linked graph, and works out the operators, the files and the core."""

from __future__ import annotations

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from dev.indexer import interpreter, link, policy, script
from dev.indexer.link import Draft, Drafts
from dev.indexer.policy import FILES, FULL_JIT_PRIMS, GRAPH, LITE, Section
from dev.indexer.sources import Sources, can_skip, is_vector_kernel, stands_alone
from ptmobile.catalog import index as kinds
from ptmobile.catalog.data import POLICY, any_name, any_of
from ptmobile.catalog.index import Definition, File, Index, Operator, node, split_node
from ptmobile.catalog.operators import Catalog
from ptmobile.errors import InputError
from ptmobile.selection.closure import ROOT, Scope, Walk

_REGISTRARS, _AT_START = any_of(GRAPH["registrars"]), any_of(GRAPH["at_start"])
_NEVER_CALLS = [tuple(map(re.compile, pair)) for pair in GRAPH["never_calls"].items()]


def assemble(
    drafts: Drafts,
    schemas: Mapping[str, str],
    redispatched: Collection[str],
    sources: Sources,
    catalog: Catalog,
) -> Index:
    """The lite interpreter's index."""
    _prepare(drafts, LITE, sources)
    operators = _operators(drafts, schemas, redispatched, sources, catalog)
    nodes = _nodes(drafts, operators)
    files = {name: _file(name, sources) for name in sources.files}
    index = Index(operators, files, nodes, _base(nodes, LITE), interpreter.upgraders(sources))

    lapack = _reaching(index, {name for (name, _), d in drafts.items() if d.needs_lapack})
    for name, operator in operators.items():
        operators[name] = dataclasses.replace(operator, needs_lapack=node(ROOT, name) in lapack)
    for name in _core(index):
        files[name] = dataclasses.replace(files[name], core=True)
    return _prune(index)


def assemble_section(drafts: Drafts, section: Section, lite: Index, sources: Sources) -> Index:
    """What a section adds to the lite index. The drafts are of the files of both."""
    _prepare(drafts, section, sources)
    prims = (rest for kind, rest in (split_node(name) for name, _ in drafts) if kind == kinds.PRIM)
    operators = {name: Operator() for name in prims if name not in lite.operators}
    nodes = _nodes(drafts, [*lite.operators, *operators])
    files = {name: File(section.name) for name in section.files}
    whole = _prune(
        Index(
            {**lite.operators, **operators},
            {**lite.files, **files},
            nodes,
            _base(nodes, section),
            {},
        )
    )
    added: dict[str, list[Definition]] = defaultdict(list)
    for name, definitions in whole.nodes.items():
        known = {d.file: d.calls for d in lite.nodes.get(name, ())}
        for definition in definitions:
            calls = [
                call for call in definition.calls if call not in known.get(definition.file, ())
            ]
            if calls or definition.file not in known:
                added[name].append(dataclasses.replace(definition, calls=calls, tags=()))
    base = [name for name in whole.base if name not in lite.base]
    base += (node(ROOT, name) for name in policy.SCRIPT["always"] if section.name == kinds.JIT)
    return Index(operators, files, added, base, {})


def _prepare(drafts: Drafts, section: Section, sources: Sources) -> None:
    _check_initialisers(drafts, section)
    _name_prims(drafts, section, sources)
    _apply_policy(drafts, section)


def _nodes(drafts: Drafts, operators: Iterable[str]) -> dict[str, list[Definition]]:
    nodes = link.finish(drafts, operators)
    _mark_start_up(nodes)
    return nodes


def _check_initialisers(drafts: Drafts, section: Section) -> None:
    named = {f for name, f in drafts if split_node(name)[0] in (kinds.OPERATOR, kinds.PRIM)}
    classed = {*named, *section.always, *section.self_serving, *GRAPH["triggers"].values()}
    for (name, file), draft in drafts.items():
        registers = any(map(_REGISTRARS.match, draft.calls))
        if name == node(kinds.INITIALISER, file) and registers and file not in classed:
            cause = "registers something at start-up, and nothing says when that is needed"
            raise InputError(
                file, cause, f"add it to always, triggers or self_serving in {policy.FILE}"
            )


def _name_prims(drafts: Drafts, section: Section, sources: Sources) -> None:
    """Gives the interpreter's unmarked operators nodes, and takes their edges from the tables."""
    prims = {
        n: (interpreter.PROMOTED, f) for n, f in interpreter.promoted_operators(sources).items()
    }
    for name, (file, function) in GRAPH["unmarked_prims"].items():
        prims[name] = (f"torch/csrc/jit/runtime/{file}", function)
    for name, (file, function) in prims.items():
        # The lite interpreter never looks past a promoted operator.
        for key in [key for key in drafts if key[0] == node(kinds.PRIM, name)]:
            if section.name != kinds.JIT:
                del drafts[key]
        drafts[node(kinds.PRIM, name), file] = Draft(calls={function})
        drafts[node(kinds.INITIALISER, file), file].calls.discard(function)
    if section.name == kinds.JIT:
        # Of the rest of that table, only those for interpolation call an operator of their own.
        table = drafts[node(kinds.INITIALISER, FULL_JIT_PRIMS), FULL_JIT_PRIMS]
        called = {call for call in table.calls if split_node(call)[0] == kinds.CALL}
        table.calls -= called
        for name in script.full_jit_prims(sources):
            calls = called if name.startswith(("aten::__interpolate", "aten::__upsample")) else ()
            drafts[node(kinds.PRIM, name), FULL_JIT_PRIMS] = Draft(calls=set(calls))


def _apply_policy(drafts: Drafts, section: Section) -> None:
    files = dict(drafts.keys())
    for trigger, file in GRAPH["triggers"].items():
        drafts[trigger, files[trigger]].calls.add(node(kinds.INITIALISER, file))
    for file, user in GRAPH["tables"].items():
        table = drafts[node(kinds.INITIALISER, file), file]
        drafts[user, file].calls |= table.calls
        table.calls = {call for call in table.calls if not re.match("call |at::native::", call)}
    for (name, _), draft in drafts.items():
        dropped = re.compile(f"{kinds.CALL} ") if section.dead_ends.match(name) else section.absent
        never = [calls for caller, calls in _NEVER_CALLS if caller.match(name)]
        draft.calls = {c for c in draft.calls if not any(p.match(c) for p in (dropped, *never))}


def _mark_start_up(nodes: dict[str, list[Definition]]) -> None:
    called = [name for name in nodes if _AT_START.fullmatch(name.partition("#")[0])]
    initialisers = [node(kinds.INITIALISER, d.file) for name in called for d in nodes[name]]
    for name in {*called, *initialisers} & nodes.keys():
        nodes[name] = [dataclasses.replace(d, at_start=True) for d in nodes[name]]


def _operators(
    drafts: Drafts,
    schemas: Mapping[str, str],
    redispatched: Collection[str],
    sources: Sources,
    catalog: Catalog,
) -> dict[str, Operator]:
    readers = interpreter.bit_readers(sources)
    operators = {
        name: Operator(
            o.argument_count,
            o.serves,
            o.symbol,
            name in redispatched,
            readers.get(name, ()),
            dtype_arguments=_dtype_positions(_arguments(o.schema)),
        )
        for name, o in catalog.operators.items()
    }
    for kind, name in (split_node(name) for name, _ in drafts):
        if kind == kinds.PRIM or (kind == kinds.OPERATOR and name in schemas):
            arguments = _arguments(schemas.get(name))
            operators[name] = dataclasses.replace(
                operators.get(name, Operator()),
                arguments=None if arguments is None else len(arguments),
                dtype_arguments=_dtype_positions(arguments),
            )
    return dict(sorted(operators.items()))


def _arguments(schema: str | None) -> list[str] | None:
    if schema is None or "..." in schema:
        return None
    text = schema[schema.index("(") + 1 : schema.rindex("->")].strip().removesuffix(")")
    while (flatter := re.sub(r"\([^()]*\)|\[[^\[\]]*\]|'[^']*'", "", text)) != text:
        text = flatter
    return [part for part in text.split(",") if part.strip() not in ("", "*")]


def _dtype_positions(arguments: Sequence[str] | None) -> list[int]:
    return [at for at, text in enumerate(arguments or ()) if re.search(r"ScalarType|\bdtype", text)]


def _file(name: str, sources: Sources) -> File:
    vector = is_vector_kernel(name)
    flags = "vector" if vector else "speed" if sources.is_hot(name) else "size"
    flags = "standalone" if stands_alone(name) else flags
    return File(
        flags, vector=vector, skips=can_skip(name), backends=sources.differs_by_backend(name)
    )


def _base(nodes: Mapping[str, Sequence[Definition]], section: Section) -> list[str]:
    """The initialisers that are always needed, and the exported API."""
    api = POLICY["api"]
    wanted = any_name([*api["lite"], *api.get(section.name, ()), *GRAPH["base"]]).fullmatch
    named = (name for name in nodes if wanted(name.partition("#")[0]))
    return sorted({*named, *(node(kinds.INITIALISER, file) for file in section.always)})


def _core(index: Index) -> set[str]:
    """The files that every runtime needs, and that no selection or setting changes."""
    plain = Scope(quantized=False, nested=False)
    walk = Walk(index, plain, ran=()).visit((name, "") for name in index.base)
    reached = {definition.file for _, definition in walk.definitions} & index.files.keys()
    reached.update(FILES["for_phones"])
    return {file for file in reached if "/native/" not in file and not index.files[file].backends}


def _reaching(index: Index, targets: Iterable[str]) -> set[str]:
    """The nodes from which one of the targets can be reached."""
    walk = Walk(index, Scope())
    callers = defaultdict(list)
    steps = (node(k, name) for name in index.operators for k in (ROOT, kinds.CALL, kinds.LOOKUP))
    for name in (*index.nodes, *steps):
        for successor in walk.successors(name):
            callers[successor].append(name)
    found = set(targets)
    pending = list(found)
    while pending:
        new = set(callers[pending.pop()]) - found
        found |= new
        pending += new
    return found


def _prune(index: Index) -> Index:
    """Drops the nodes that lead to nothing but the core, which is there anyway."""

    def in_core(definition: Definition) -> bool:
        file = index.files.get(definition.file)
        return bool(file and file.core)

    outside = {
        c for found in index.nodes.values() for d in found for c in d.calls
    } - index.nodes.keys()
    outside |= {
        name
        for name, found in index.nodes.items()
        if not all(map(in_core, found)) or split_node(name)[0] == kinds.PRIM
    }
    kept = _reaching(index, outside)
    idle = {
        name
        for name, found in index.nodes.items()
        if split_node(name)[0] == kinds.INITIALISER
        and kept.isdisjoint(found[0].calls)
        and (name not in index.base or in_core(found[0]))
    }
    kept -= idle
    nodes = {
        name: [
            dataclasses.replace(
                d, calls=[c for c in d.calls if c in kept], tags=() if in_core(d) else d.tags
            )
            for d in found
        ]
        for name, found in index.nodes.items()
        if name in kept
    }
    return dataclasses.replace(index, nodes=nodes, base=[n for n in index.base if n in kept])
