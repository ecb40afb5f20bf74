"""Reads runtime/parts.toml, which says where each of our own C++ files stands in the index."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ptmobile.catalog.data import ROOT, read_table

CORE = "core"


@dataclass(frozen=True)
class Part:
    """The file explains each field."""

    always: str = ""
    defines: Sequence[str] = ()
    replaces: bool = False
    calls: Sequence[str] = ()
    uses: Sequence[str] = ()
    hot: bool = False


@functools.cache
def load_parts() -> Mapping[str, Part]:
    """By each file's path from the project's root."""
    table = read_table(ROOT / "runtime/parts.toml")
    return {f"runtime/{name}": Part(**fields) for name, fields in table.items()}
