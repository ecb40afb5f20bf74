"""Reads back what a runtime holds: from the contents in its library, or from its selection."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.errors import InputError
from ptmobile.oplists import OpList
from ptmobile.selection.closure import ROOT, Scope, Walk, makes_nested
from ptmobile.selection.contents import FORMAT, MARKER, OPTIONAL_FLAGS, Contents
from ptmobile.selection.select import RUNTIME, Settings

CALLED_BY = "called by "
_START = f'{{"{MARKER}":'.encode()
_FLAGS = ("xnnpack", "qnnpack", "quantized")


def contents_in(data: bytes, file: str) -> Contents | None:
    """The contents in a library's bytes, where it is a C string."""
    start = data.find(_START)
    if start < 0:
        return None
    try:
        raw = json.loads(data[start : data.index(0, start)])
    except (ValueError, RecursionError):
        raise _damaged(file) from None
    return _checked(raw, file)


def contents_of(selection: OpList, file: str) -> Contents | None:
    """The contents that a selection states. Any other operator list has none."""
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


def _checked(raw: dict[str, Any], file: str) -> Contents:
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
    return Contents(**{key: raw[key] for key in Contents.__dataclass_fields__ if key in raw})


def _damaged(file: str) -> InputError:
    return InputError(file, "has a damaged selection", "use the file as the build wrote it")


def settings_of(contents: Contents) -> Settings:
    backends = (contents.xnnpack, contents.qnnpack)
    return Settings(contents.dispatch, *backends, contents.jit, contents.training)


def scope_of(contents: Contents) -> Scope:
    nested = makes_nested(contents.roots)
    return Scope(contents.quantized, contents.xnnpack, contents.qnnpack, nested)


def held_nodes(index: Index, contents: Contents, more: Iterable[str] = ()) -> Walk:
    """The index's nodes that the runtime holds. `more` are nodes that its own C++ calls."""
    index = index.extended(settings_of(contents).sections)
    walk = Walk(index, scope_of(contents), {*contents.roots, *contents.operators})
    walk.visit((node(ROOT, name), "a root of the library") for name in contents.roots)
    walk.visit((node(kinds.CLASS, name), "a class of the library") for name in contents.classes)
    walk.visit((name, RUNTIME) for name in index.base)
    rest = [*more, *(node(kinds.CALL, name) for name in contents.operators)]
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
