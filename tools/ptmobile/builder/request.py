"""What a user asks `pt build` for."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ptmobile.cases import read_inputs
from ptmobile.catalog.platforms import HOST, PLATFORMS, this_machine
from ptmobile.errors import InputError
from ptmobile.models import Kind, kind_of, read_model

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,99}")
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".inc")

_EXAMPLE = re.compile(r"serialized_example_inputs\.pt|[^/]+/data/sample_inputs/[^/]+\.pt")


@dataclass(frozen=True)
class Model:
    path: Path
    name: str  # of the user's file, which `path` may be a copy of
    kind: Kind
    has_own_inputs: bool  # bundled ones, or the example of a .pt2
    inputs: tuple[Path, ...] = ()
    expected: tuple[Path, ...] = ()
    preserved_methods: tuple[str, ...] = ()

    @property
    def can_run(self) -> bool:
        return self.has_own_inputs or bool(self.inputs)


@dataclass(frozen=True)
class Registry:
    """What one `pt_op_registry` holds, and how its models are prepared."""

    name: str
    models: tuple[Model, ...] = ()
    op_lists: tuple[Path, ...] = ()
    traces: tuple[Path, ...] = ()
    dependency_graphs: tuple[Path, ...] = ()
    sources: tuple[Path, ...] = ()  # custom operators, and headers
    ops: tuple[str, ...] = ()
    custom_names: tuple[str, ...] = ()
    all_dtypes: bool = False
    only_traced_paths: bool = False
    training: bool = False
    torchvision: bool = False
    optimize: bool = True
    trace: bool = True


@dataclass(frozen=True)
class Request:
    """The library is named after `own`, and holds that registry and the merged ones."""

    own: Registry
    merged: tuple[Registry, ...] = ()
    srcs: tuple[Path, ...] = ()  # entry points, and the headers that the kit offers for them
    exports: tuple[str, ...] = ()
    copts: tuple[str, ...] = ()
    linkopts: tuple[str, ...] = ()
    runtime: str = "lite"
    targets: tuple[str, ...] = (HOST,)
    aar: bool = False
    framework: bool = False
    min_sdk: int | None = None
    minimum_os: tuple[tuple[str, str], ...] = ()  # a system, and its version
    dispatch: str = "dynamic"
    xnnpack: bool = True
    qnnpack: bool = True
    test: bool = True

    @property
    def is_kit(self) -> bool:
        """An archive or a framework is not: it builds for its own platforms, and has several."""
        return not (self.aar or self.framework)

    @property
    def can_run_here(self) -> bool:
        """The tests of an archive or a framework run its selection, compiled for this machine."""
        emulated = this_machine() == HOST and "qemu" in PLATFORMS[self.targets[0]]
        return not self.is_kit or self.targets[0] == this_machine() or emulated


def open_model(
    path: Path,
    name: str,
    inputs: Sequence[Path] = (),
    expected: Sequence[Path] = (),
    preserved_methods: Sequence[str] = (),
) -> Model:
    """Reads a model and its inputs, so that a bad file is refused before anything downloads."""
    kind = kind_of(path)
    if kind is Kind.EXPORTED:
        with zipfile.ZipFile(path) as archive:
            own = any(x.file_size and _EXAMPLE.fullmatch(x.filename) for x in archive.infolist())
    else:
        own = any(x.startswith("get_all_bundled_inputs") for x in read_model(path).methods)
    for file in inputs:
        if file.suffix not in (".json", ".npy"):
            fix = "give arrays and case files. Name models before --inputs, or with --model"
            raise InputError(str(file), "follows --inputs, but is no .npy or .json file", fix)
    if expected and not inputs and (kind is Kind.EXPORTED or not own):
        raise InputError(str(expected[0]), "is the result of no call", "give --inputs too")
    read_inputs(inputs, expected)
    return Model(path, name, kind, own, tuple(inputs), tuple(expected), tuple(preserved_methods))
