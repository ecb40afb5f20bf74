"""Writes a report as JSON, and as one HTML page that loads nothing."""

from __future__ import annotations

import base64
import dataclasses
import hashlib
import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any

from ptmobile.binary import Piece
from ptmobile.catalog.index import Index
from ptmobile.needs.need import Need
from ptmobile.oplists import OpList
from ptmobile.report import breakdown
from ptmobile.report.carried import callers
from ptmobile.report.library import Library


def describe(
    index: Index,
    library: Library,
    pieces: Sequence[Piece] | None,
    needs: Sequence[Need],
    selection: OpList | None,
) -> dict[str, Any]:
    """All that the page shows."""
    contents = library.contents
    if pieces is None:
        parts = breakdown.by_section(library)
    else:
        parts = breakdown.by_origin(index, library, pieces, needs)
    roots = set(contents.roots)
    families = defaultdict(list)
    for name in (*contents.roots, *contents.operators):
        families[breakdown.family(name)].append(name)
    operators = [
        {
            "name": family,
            "overloads": sorted(names),
            "root": names[0] in roots,
            "bytes": parts.operators.get(family, 0),
            "chain": min((callers(selection, n) for n in names), key=len) if selection else [],
        }
        for family, names in families.items()
    ]
    return {
        "library": library.binary.name,
        "architecture": library.binary.architecture,
        "bytes": len(library.binary.data),
        "selection": dataclasses.asdict(contents),
        "mapped": parts.mapped,
        "base": parts.base,
        "sources": [dataclasses.asdict(cost) for cost in parts.costs],
        "operators": sorted(operators, key=lambda o: (-o["bytes"], not o["root"], o["name"])),
        "tree": _node(library.binary.name, parts.tree),
    }


def _node(name: str, tree: breakdown.Tree) -> dict[str, Any]:
    children = [_node(*child) for child in tree.largest()]
    return {"name": name, "bytes": tree.size, **({"children": children} if children else {})}


def render(report: dict[str, Any]) -> str:
    """Names reach the page only as JSON, and its script sets them only as text."""
    template, style, script = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".html", ".css", ".js")
    )
    return Template(template).substitute(
        data=json.dumps(report, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=_hash(script),
        style=style,
        style_hash=_hash(style),
    )


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
