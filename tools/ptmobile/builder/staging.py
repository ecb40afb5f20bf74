"""Gives each of the user's files a place in a workspace, under a name that any tool accepts."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ptmobile.builder.folders import Files
from ptmobile.builder.request import HEADER_SUFFIXES, Model, Registry
from ptmobile.errors import InputError
from ptmobile.models import Kind

_MODEL_SUFFIXES = {Kind.EXPORTED: ".pt2", Kind.TORCHSCRIPT: ".pt"}
_LONGEST_STEM = 60


class Stage:
    """The files of a workspace, by their paths in it."""

    def __init__(self) -> None:
        self.files: Files = {}
        self.origins: dict[str, Path] = {}

    def add_registry(
        self, folder: Path, registry: Registry, srcs: Sequence[Path] = ()
    ) -> tuple[Registry, tuple[Path, ...]]:
        """Gives the registry and the library's sources back, with their paths in the workspace."""

        def lists(kind: str, files: Sequence[Path]) -> tuple[Path, ...]:
            return tuple(self._add(folder / kind, file, ".yaml") for file in files)

        sources = self._add_sources(folder / "src", [*registry.sources, *srcs])
        staged = dataclasses.replace(
            registry,
            models=tuple(self._add_model(folder, model) for model in registry.models),
            op_lists=lists("lists", registry.op_lists),
            traces=lists("traces", registry.traces),
            dependency_graphs=lists("graphs", registry.dependency_graphs),
            sources=sources[: len(registry.sources)],
        )
        return staged, sources[len(registry.sources) :]

    def _add(self, folder: Path, file: Path, suffix: str) -> Path:
        stem = re.sub(r"[^A-Za-z0-9_-]|^-", "_", file.stem)[:_LONGEST_STEM]
        # Targets are named after stems, so files that differ only in suffix get different ones.
        taken = {Path(x).stem for x in self.files if Path(x).parent == folder}
        stems = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return self._put(folder / (next(x for x in stems if x not in taken) + suffix), file)

    def _put(self, path: Path, file: Path) -> Path:
        self.files[str(path)] = self.origins[str(path)] = file
        return path

    def _add_model(self, folder: Path, model: Model) -> Model:
        path = self._add(folder / "models", model.path, _MODEL_SUFFIXES.get(model.kind, ".ptl"))
        folder = folder / "inputs" / path.stem
        referred: dict[str, Path] = {}
        cases = {
            x: self._add_cases(folder, x, referred) for x in model.inputs if x.suffix == ".json"
        }
        # An array that is given twice is two arguments, and Bazel takes no file twice.
        arguments = [
            self._add(folder, file, ".npy")
            for file in model.inputs
            if file not in cases and os.path.abspath(file) not in referred
        ]
        return dataclasses.replace(
            model,
            path=path,
            inputs=(*cases.values(), *referred.values(), *arguments),
            expected=tuple(self._add(folder, file, ".npy") for file in model.expected),
        )

    def _add_cases(self, folder: Path, file: Path, referred: dict[str, Path]) -> Path:
        """Adds a case file, which `read_inputs` has accepted, with the arrays that it refers to."""

        def moved(value: object) -> object:
            if isinstance(value, list):
                return list(map(moved, value))
            if not isinstance(value, dict):
                return value
            match list(value.items()):
                case [("npy", str(name))]:
                    array = file.parent / name
                    if (key := os.path.abspath(array)) not in referred:
                        referred[key] = self._add(folder, array, ".npy")
                    return {"npy": referred[key].name}
                case [("dict", dict(items))]:
                    return {"dict": {key: moved(item) for key, item in items.items()}}
            return {key: moved(item) for key, item in value.items()}

        path = self._add(folder, file, ".json")
        self.files[str(path)] = json.dumps(moved(json.loads(file.read_bytes())), indent=1).encode()
        return path

    def _add_sources(self, folder: Path, files: Sequence[Path]) -> tuple[Path, ...]:
        """Sources keep their places below the folder that holds them all, for `#include`."""
        paths = [Path(os.path.abspath(file)) for file in files]
        top = os.path.commonpath([path.parent for path in paths]) if paths else ""
        staged = []
        for file, path in zip(files, paths, strict=True):
            place = folder / re.sub(r"[^A-Za-z0-9_.+/-]", "_", str(path.relative_to(top)))
            if file.suffix in HEADER_SUFFIXES and place.name != path.name:
                fix = "rename it, with only letters, digits and _ . + -"
                raise InputError(str(file), "is a header whose name a build cannot keep", fix)
            if str(place) in self.files:
                cause = f"would have the same name in the build as {self.origins[str(place)]}"
                raise InputError(str(file), cause, "name each source once, or rename one")
            staged.append(self._put(place, file))
        return tuple(staged)
