"""A selection, cut down to what decides the generated sources. Equal plans give equal bytes."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ptmobile.catalog import index as kinds
from ptmobile.catalog.data import POLICY, any_of
from ptmobile.catalog.derivatives import NAMESPACES
from ptmobile.catalog.index import split_node
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import Selection, Settings

_RARE_DTYPE = any_of(POLICY["compiling"]["rare_dtypes"])
_WITHOUT_RARE_DTYPES = any_of(POLICY["compiling"]["without_rare_dtypes"])


@dataclass
class Slice:
    """The parts of one source file that are compiled."""

    operators: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    stubs: list[str] = field(default_factory=list)
    dtypes: dict[str, list[str]] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # dtype switches that nothing reaches
    rare_dtypes: bool = False  # whether it gets those that a mobile build leaves out
    idle: bool = False  # whether its loops are compiled for size, since no trace came near them


@dataclass(frozen=True)
class Plan:
    settings: Settings
    backends: Sequence[str]  # the dispatch keys that a tensor can have
    bits: Sequence[str]  # which of the Conjugate and Negative keys a tensor can have
    called: Sequence[str]  # generated operators that get an entry point
    registered: Sequence[str]
    exported: Sequence[str]  # those whose entry points users asked for
    kernels: Sequence[Sequence[str]]  # operator and dispatch key, but for autograd's
    files: Mapping[str, Slice]
    backend_symbols: Sequence[str]
    contents: str
    differentiated: Sequence[str]  # the operators that get their derivative

    def dump(self) -> str:
        return json.dumps(dataclasses.asdict(self), sort_keys=True)

    @staticmethod
    def load(path: Path) -> Plan:
        raw = json.loads(path.read_bytes())
        raw["settings"] = Settings(**raw["settings"])
        raw["files"] = {name: Slice(**fields) for name, fields in raw["files"].items()}
        return Plan(**raw)


def make_plan(selection: Selection) -> Plan:
    index = selection.index
    generated = {name for name, operator in index.operators.items() if operator.symbol}
    dynamic = selection.settings.dispatch == "dynamic"
    looked_up = selection.names(kinds.LOOKUP, *([kinds.CALL] if dynamic else []))
    kernels = [name.split(" ") for name in selection.names(kinds.KERNEL)]
    reached = {name for walk in selection.walks for name in walk}
    return Plan(
        settings=selection.settings,
        backends=selection.scope.backends,
        bits=[key for key, start in kinds.FALLBACKS.items() if start in selection],
        called=sorted(generated.intersection(selection.names(kinds.CALL))),
        registered=sorted(generated.intersection(looked_up)),
        exported=sorted({name for need in selection.needs for name in need.calls}),
        kernels=[kernel for kernel in kernels if kernel[1] not in NAMESPACES],
        files=_slices(selection),
        backend_symbols=sorted(n for n in reached if n == kinds.QNNPACK or n.startswith("xnn_")),
        contents=Contents.of(selection).dump(),
        differentiated=selection.names(kinds.DERIVATIVE),
    )


def _slices(selection: Selection) -> dict[str, Slice]:
    parts: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for name, definition in selection.definitions:
        file = selection.index.files.get(definition.file)
        if file and not file.core:
            kind, rest = split_node(name)
            parts[definition.file][kind].add(rest)
            parts[definition.file]["tag"].update(definition.tags)
    tags: dict[str, set[str]] = defaultdict(set)
    for definitions in selection.index.nodes.values():
        for definition in definitions:
            if definition.tags and definition.file in parts:
                tags[definition.file].update(definition.tags)
    narrowed = set(selection.dtypes)
    busy = selection.busy_files
    rare = any(_RARE_DTYPE.match(dtype) for need in selection.needs for dtype in need.dtypes)
    return {
        file: Slice(
            operators=sorted(part[kinds.OPERATOR] | part[kinds.PRIM]),
            classes=sorted(name.rpartition(".")[2] for name in part[kinds.CLASS]),
            stubs=sorted(part[kinds.STUB]),
            dtypes={tag: sorted(selection.dtypes[tag]) for tag in sorted(part["tag"] & narrowed)},
            skipped=sorted(tags[file] - part["tag"]) if selection.index.files[file].skips else [],
            rare_dtypes=rare and bool(_WITHOUT_RARE_DTYPES.search(file)),
            idle=bool(part["tag"] & narrowed) and file not in busy,
        )
        for file, part in sorted(parts.items())
    }
