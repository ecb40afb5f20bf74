"""Reads unoptimised LLVM IR, and says what each symbol that a file exports can reach.

Unoptimised code keeps every call that any optimisation level can keep. Functions that other files
cannot name, inline ones included, are folded into the exported symbols that reach them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypedDict

from dev.indexer.policy import GRAPH
from ptmobile.binary.mangling import qualified_name
from ptmobile.catalog.data import any_of

INITIALISER = "llvm.global_ctors"
_MARKS = {"pt_mark_operator": "operator", "pt_mark_class": "class"}
_RECORD_DTYPE = "_ZN8ptmobile8internal11RecordDtypeEPKci"

_NAME = r'@([\w.$]+|"[^"]*")'
_REFERENCE = re.compile(_NAME)
_ENTITY = re.compile(rf"^(?:define ([^@\n]*){_NAME}|{_NAME} = ([^\n]*))", re.MULTILINE)
_STRING = re.compile(r'constant \[\d+ x i8\] c"(.*)\\00"')
_NOT_EXPORTED = re.compile(r"\b(private|internal|linkonce_odr|available_externally|appending)\b")
_OPERATOR_NAME = re.compile(r"\w+::\w+(\.\w+)?")
_LOOKS_UP_OPERATOR = re.compile(r"findSchema|findOp|callOpByName")
_NEEDS_LAPACK = re.compile(r"LAPACK library not found|PyTorch with (LAPACK|BLAS)")
_ASKS_MACHINE = re.compile(r"_ZN2at15get_num_threadsEv|cpuinfo_has_|_ZN2at3cpu\d+is_")
# These ask for the thread count, but run the same code whatever it is.
_THREAD_NEUTRAL = re.compile(r"_ZN2at(12parallel_for|15parallel_reduce|8internal)")
_FOR_SPARSE = any_of(GRAPH["for_sparse"])


class Reach(TypedDict):
    """What one symbol reaches before it leaves its file."""

    calls: list[str]  # symbols, mangled
    tags: list[str]  # the names of dtype switches
    lookups: list[str]  # operators that it finds by name
    asks_machine: bool
    needs_lapack: bool
    natives: list[str]  # its own helpers in `at::native`, to compare between platforms


class Summary(TypedDict):
    # Exported symbols, INITIALISER, and registrations as "operator NAME" or "class NAME".
    symbols: dict[str, Reach]
    schemas: dict[str, str]
    inline_tags: dict[str, list[str]]  # dtype switches that another file may hold a copy of
    native_calls: dict[str, list[str]]  # direct calls of the functions in `at::native`


@dataclass
class _Entity:
    references: list[str] = field(default_factory=list)
    exported: bool = False
    inline: bool = False
    tags: list[str] = field(default_factory=list)


def summarise(text: str) -> Summary:
    entities, strings = _parse(text)
    schemas: dict[str, str] = {}
    for entity in list(entities.values()):
        _split_registrations(entity, entities, strings, schemas)
    roots = [name for name, e in entities.items() if e.exported or name == INITIALISER]
    return Summary(
        symbols={name: _reach(name, entities, strings) for name in roots},
        schemas=schemas,
        inline_tags={name: e.tags for name, e in entities.items() if e.inline and e.tags},
        native_calls={
            name: sorted({r for r in e.references if r.startswith(("_ZN2at", "_ZNK2at"))})
            for name, e in entities.items()
            if _is_plain_native(name)
        },
    )


def _is_plain_native(name: str) -> bool:
    """Leaves out the vector loops, which differ everywhere but choose no operator."""
    return name.startswith(("_ZN2at6native", "_ZNK2at6native")) and "DEFAULT" not in name


def _parse(text: str) -> tuple[dict[str, _Entity], dict[str, str]]:
    entities, strings = {}, {}
    for match in _ENTITY.finditer(text):
        if match[2]:
            name, attributes = match[2], match[1]
            body = text[match.end() : text.index("\n}\n", match.end())]
        else:
            name, body = match[3], match[4]
            attributes = re.split(r"\b(?:global|constant|alias)\b", body, maxsplit=1)[0]
            if re.search(r"\bextern(al|_weak)\b", attributes):
                continue
            if "private" in attributes and (string := _STRING.search(body)):
                strings[name] = string[1]
                continue
        references = _REFERENCE.findall(body)
        if "sparse" in name and _FOR_SPARSE.match(qualified_name(name)):
            references = [r for r in references if not r.startswith(("_ZN2at", "_ZNK2at"))]
        entities[name] = _Entity(
            references,
            exported=not _NOT_EXPORTED.search(attributes),
            inline="linkonce_odr" in attributes,
        )
    for entity in entities.values():
        if _RECORD_DTYPE in entity.references:
            entity.tags = [strings[argument] for argument in _arguments(entity, _RECORD_DTYPE)]
    return entities, strings


def _arguments(entity: _Entity, callee: str) -> Iterator[str]:
    return (entity.references[i + 1] for i, r in enumerate(entity.references) if r == callee)


def _split_registrations(
    entity: _Entity,
    entities: dict[str, _Entity],
    strings: dict[str, str],
    schemas: dict[str, str],
) -> None:
    """Moves the references that follow each marker to an entity of the marked name."""
    if _MARKS.keys().isdisjoint(entity.references):
        return
    references, entity.references = iter(entity.references), []
    owner = entity
    for reference in references:
        if reference in _MARKS:
            text = strings[next(references)]
            name = text.partition("(")[0]
            if name != text:
                schemas[name] = text
            owner = entities.setdefault(f"{_MARKS[reference]} {name}", _Entity(exported=True))
        else:
            owner.references.append(reference)


def _reach(root: str, entities: dict[str, _Entity], strings: dict[str, str]) -> Reach:
    calls: set[str] = set()
    tags: set[str] = set()
    lookups: set[str] = set()
    asks_machine = needs_lapack = False
    seen, pending = {root}, [root]
    while pending:
        name = pending.pop()
        entity = entities[name]
        tags.update(entity.tags)
        texts = []
        looks_up = False
        for reference in entity.references:
            if reference in strings:
                texts.append(strings[reference])
                continue
            looks_up = looks_up or bool(_LOOKS_UP_OPERATOR.search(reference))
            if _ASKS_MACHINE.match(reference) and not _THREAD_NEUTRAL.match(name):
                asks_machine = True
            target = entities.get(reference)
            if target is None or target.exported:
                calls.add(reference)
            elif reference not in seen:
                seen.add(reference)
                pending.append(reference)
        needs_lapack = needs_lapack or any(map(_NEEDS_LAPACK.search, texts))
        if looks_up:
            lookups.update(filter(_OPERATOR_NAME.fullmatch, texts))
    return Reach(
        calls=sorted(call for call in calls if not call.startswith("llvm.")),
        tags=sorted(tags),
        lookups=sorted(lookups),
        asks_machine=asks_machine,
        needs_lapack=needs_lapack,
        natives=sorted(filter(_is_plain_native, seen)),
    )
