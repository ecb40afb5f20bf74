"""A saved registry: a folder of a team's inputs, with those of the registries that it merges.

`registry.json` lists the registries, and each has its files in a folder of its name.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ptmobile.builder import folders
from ptmobile.builder.request import NAME, Model, Registry, open_model
from ptmobile.builder.staging import Stage
from ptmobile.errors import InputError

LISTING = "registry.json"
_VERSION = 1
_FILES = ("op_lists", "traces", "dependency_graphs", "sources")
_TEXTS = ("ops", "custom_names")
_FLAGS = ("all_dtypes", "only_traced_paths", "training", "torchvision", "optimize", "trace")


def files_of(registries: Iterable[Registry]) -> folders.Files:
    stage = Stage()
    entries = [_entry(stage.add_registry(Path(x.name), x)[0]) for x in registries]
    text = json.dumps({"version": _VERSION, "registries": entries}, indent=1, default=str)
    return stage.files | {LISTING: f"{text}\n".encode()}


def _entry(registry: Registry) -> dict[str, Any]:
    entry = dataclasses.asdict(registry)
    for model in entry["models"]:
        del model["kind"], model["has_own_inputs"]
    return entry


def load(folder: Path) -> list[Registry]:
    try:
        listing = json.loads((folder / LISTING).read_bytes())
        if listing["version"] != _VERSION:
            raise ValueError
        return [_registry(folder, entry) for entry in listing["registries"]]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        cause = "is damaged, or a newer release wrote it"
        fix = "write it again with `pt build --save-registry`"
        raise InputError(str(folder / LISTING), cause, fix) from None


def _registry(folder: Path, entry: dict[str, Any]) -> Registry:
    if not NAME.fullmatch(entry["name"]) or any(type(entry[key]) is not bool for key in _FLAGS):
        raise ValueError
    fields = {key: entry[key] for key in ("name", *_FLAGS)}
    fields |= {key: _texts(entry[key]) for key in _TEXTS}
    fields |= {key: _paths(folder, entry[key]) for key in _FILES}
    return Registry(models=tuple(_model(folder, x) for x in entry["models"]), **fields)


def _model(folder: Path, entry: dict[str, Any]) -> Model:
    if not folders.is_inside(entry["name"]) or "/" in entry["name"]:
        raise ValueError
    (path,) = _paths(folder, [entry["path"]])
    inputs, expected = _paths(folder, entry["inputs"]), _paths(folder, entry["expected"])
    return open_model(path, entry["name"], inputs, expected, _texts(entry["preserved_methods"]))


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError
    return tuple(value)


def _paths(folder: Path, value: object) -> tuple[Path, ...]:
    if not all(folders.is_inside(x) and (folder / x).is_file() for x in _texts(value)):
        raise ValueError
    return tuple(folder / path for path in _texts(value))


def merge(registries: Iterable[Registry]) -> list[Registry]:
    """Keeps one of each registry that is reached by several ways. It is trained if any way is."""
    found: dict[str, Registry] = {}
    for registry in registries:
        first = found.setdefault(registry.name, registry)
        if first is not registry and not _same(first, registry):
            fix = "save each with a --name of its own, and all that merge one again when it changes"
            raise InputError(registry.name, "is the name of two different registries", fix)
        found[registry.name] = dataclasses.replace(
            first, training=first.training or registry.training
        )
    return list(found.values())


def _same(*pair: Registry) -> bool:
    one, other = (files_of([dataclasses.replace(x, training=False)]) for x in pair)
    return one.keys() == other.keys() and all(folders.same(one[x], other[x]) for x in one)
