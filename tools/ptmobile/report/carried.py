"""Reads back what a runtime holds: from the manifest in its library, or from its selection."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from ptmobile import index as kinds
from ptmobile.closure import ROOT, Scope, Walk
from ptmobile.errors import InputError
from ptmobile.index import Index, node
from ptmobile.manifest import FORMAT, MARKER, OPTIONAL_FLAGS, Manifest
from ptmobile.oplists import OpList
from ptmobile.oplists.names import SCALAR_TYPES
from ptmobile.selection import RUNTIME, Settings

CALLED_BY = "called by "
_START = f'{{"{MARKER}":'.encode()
_FLAGS = ("xnnpack", "qnnpack", "quantized")


def manifest_in(data: bytes, file: str) -> Manifest | None:
    """The manifest in a library's bytes, where it is a C string."""
    start = data.find(_START)
    if start < 0:
        return None
    try:
        raw = json.loads(data[start : data.index(0, start)])
    except (ValueError, RecursionError):
        raise _damaged(file) from None
    return _checked(raw, file)


def manifest_of(selection: OpList, file: str) -> Manifest | None:
    """The manifest that a selection states. Any other operator list has none."""
    facts = [note.partition("=")[::2] for note in selection.debug_info]
    raw: dict[str, Any] = dict(facts)
    if MARKER not in raw:
        return None
    raw |= {flag: {"true": True, "false": False}.get(raw.get(flag, "")) for flag in _FLAGS}
    raw |= {flag: raw.get(flag) == "true" for flag in OPTIONAL_FLAGS}
    entries = sorted(selection.operators.items())
    raw["roots"] = [name for name, entry in entries if entry.is_root_operator]
    raw["operators"] = [name for name, entry in entries if not entry.is_root_operator]
    raw["classes"] = sorted(value for key, value in facts if key == "class")
    kernels = selection.kernel_dtypes.items()
    raw["dtypes"] = {tag: sorted(kept) for tag, kept in kernels if kept != set(SCALAR_TYPES)}
    return _checked(raw, file)


def _checked(raw: dict[str, Any], file: str) -> Manifest:
    if str(raw[MARKER]) != str(FORMAT):
        cause = f"has a selection in format {raw[MARKER]!r}, and this pt reads format {FORMAT}"
        raise InputError(file, cause, "use the pt of the release that built it")
    dtypes = raw.get("dtypes")
    lists = [raw.get(key) for key in ("roots", "operators", "classes")]
    lists += dtypes.values() if isinstance(dtypes, dict) else [None]
    if not (
        raw.get("dispatch") in ("dynamic", "static")
        and all(isinstance(raw.get(flag), bool) for flag in _FLAGS)
        and all(isinstance(raw.get(flag, False), bool) for flag in OPTIONAL_FLAGS)
        and all(isinstance(x, list) and all(isinstance(name, str) for name in x) for x in lists)
    ):
        raise _damaged(file)
    return Manifest(**{key: raw[key] for key in Manifest.__dataclass_fields__ if key in raw})


def _damaged(file: str) -> InputError:
    return InputError(file, "has a damaged selection", "use the file as the build wrote it")


def settings_of(manifest: Manifest) -> Settings:
    backends = (manifest.xnnpack, manifest.qnnpack)
    return Settings(manifest.dispatch, *backends, manifest.jit, manifest.training)


def scope_of(manifest: Manifest) -> Scope:
    return Scope(manifest.quantized, manifest.xnnpack, manifest.qnnpack)


def held_nodes(index: Index, manifest: Manifest, more: Iterable[str] = ()) -> Walk:
    """The index's nodes that the runtime holds. `more` are nodes that its own C++ calls."""
    index = index.extended(settings_of(manifest).sections)
    walk = Walk(index, scope_of(manifest), {*manifest.roots, *manifest.operators})
    walk.visit((node(ROOT, name), "a root of the library") for name in manifest.roots)
    walk.visit((node(kinds.CLASS, name), "a class of the library") for name in manifest.classes)
    walk.visit((name, RUNTIME) for name in index.base)
    rest = [*more, *(node(kinds.CALL, name) for name in manifest.operators)]
    return walk.visit((name, "C++ in the library") for name in rest)


def callers(selection: OpList, operator: str) -> list[str]:
    """By the notes: the source that needs the operator, then each operator down to it."""
    chain = [operator]
    while entry := selection.operators.get(chain[0]):
        note = next(iter(entry.debug_info), "")
        caller = re.fullmatch(f"{CALLED_BY}(.*)", note)
        if note and not caller:
            return [note, *chain]
        if not caller or caller[1] in chain:
            break
        chain.insert(0, caller[1])
    return ["a source that the selection does not name", *chain]
