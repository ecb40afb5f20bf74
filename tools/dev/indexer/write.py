"""Writes the index with one entry a line, so that a change to it reads well in a diff."""

from __future__ import annotations

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dev.indexer.backends import QNNPACK_ROOT
from ptmobile.catalog.index import Backends, Definition, File, Index, Script

_UPSTREAM = re.compile(r"(?!ATen/|.*/generated/)")  # not generated


def index_files(
    index: Index, sections: Mapping[str, Index], script: Script, backends: Mapping[str, Backends]
) -> dict[str, str]:
    """The text of each file of the index, by name."""
    operators = {
        "base": list(index.base),
        "operators": {name: _fields(operator) for name, operator in index.operators.items()},
        "upgraders": {n: [dataclasses.asdict(u) for u in us] for n, us in index.upgraders.items()},
    }
    texts = {"operators.json": _lines(operators, 2), "code.json": _graph(index.files, index.nodes)}
    for architecture, graph in backends.items():
        texts[f"backends_{architecture}.json"] = _graph(graph.files, graph.nodes)
    for name, section in sections.items():
        texts[f"code_{name}.json"] = _graph(
            section.files,
            section.nodes,
            base=_lines(section.base, 1),
            operators=_lines({n: _fields(o) for n, o in section.operators.items()}, 1),
        )
    texts["script.json"] = _lines(dataclasses.asdict(script), 2)
    texts["sources.bzl"] = _source_lists(index, sections, backends)
    return {name: f"{text}\n" for name, text in texts.items()}


def _fields(record: Any) -> dict[str, Any]:
    """Those that differ from their defaults."""
    values = {f.name: (getattr(record, f.name), f.default) for f in dataclasses.fields(record)}
    return {n: v for n, (v, default) in values.items() if v != default and (v != [] or default)}


def _graph(
    files: Mapping[str, File], nodes: Mapping[str, Sequence[Definition]], **more: str
) -> str:
    by_file: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, definitions in nodes.items():
        for definition in definitions:
            fields = _fields(definition)
            by_file[fields.pop("file")][name] = fields
    listed = _lines({name: _fields(file) for name, file in files.items()}, 1)
    parts = {**more, "files": listed, "nodes": _lines(by_file, 2)}
    return "{\n" + ",\n".join(f'"{key}": {text}' for key, text in parts.items()) + "\n}"


def _lines(value: Any, depth: int) -> str:
    if depth and isinstance(value, list):
        return json.dumps(value, indent=0)
    if not depth or not isinstance(value, dict):
        return json.dumps(value, sort_keys=True)
    entries = (f"{json.dumps(key)}: {_lines(value[key], depth - 1)}" for key in sorted(value))
    return "{\n" + ",\n".join(entries) + "\n}"


def _source_lists(
    index: Index, sections: Mapping[str, Index], backends: Mapping[str, Backends]
) -> str:
    def listing(names: Iterable[str], indent: str) -> str:
        return "[\n" + "".join(f'{indent}    "{name}",\n' for name in sorted(names)) + f"{indent}]"

    pytorch = "".join(
        f"{name.upper()}_SOURCES = {listing(filter(_UPSTREAM.match, part.files), '')}\n\n"
        for name, part in {"pytorch": index, **sections}.items()
    )
    xnnpack = "".join(
        f'    "{name}": {listing((f for f in graph.files if QNNPACK_ROOT not in f), "    ")},\n'
        for name, graph in sorted(backends.items())
    )
    return (
        '"""The files that a runtime can be made of. Generated with the operator index."""\n\n'
        "# Loaded by the BUILD overlays of other repositories.\n"
        'visibility("public")\n\n'
        f"{pytorch}XNNPACK_SOURCES = {{\n{xnnpack}}}"
    )
