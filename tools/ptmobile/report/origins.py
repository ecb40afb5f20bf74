"""Says which component and source file each piece of a library came from."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from posixpath import commonpath
from typing import NamedTuple

from ptmobile.binary import Piece, Role, role_of
from ptmobile.catalog.index import GENERATED, Index
from ptmobile.generate.sources import core_sources
from ptmobile.generate.stubs import stub_name

GLUE = "Generated operators"
LINKER = "Linker tables and merged data"
OWN = "Your code"
QNNPACK = "QNNPACK"
SUPPORT = "Support libraries"
XNNPACK = "XNNPACK"

_SOURCES = (
    (re.compile(r"aten/.*/(quantized|ao_sparse)/"), "Quantized kernels"),
    (re.compile(r"aten/src/ATen/native/|ATen/(Ufunc|Composite)|caffe2/perfkernels/"), "Kernels"),
    (re.compile(r"runtime/fast/"), "Kernels"),
    (re.compile(r"aten/|ATen/|c10/"), "Tensors and dispatcher"),
    (re.compile(r"torch/csrc/autograd/|runtime/training/"), "Autograd"),
    (re.compile(r"torch/|caffe2/serialize/|runtime/"), "Interpreter and loader"),
)
_INCLUDED = re.compile(r'^#include [<"](?!runtime/stubs/)(.*)[>"]$', re.MULTILINE)
_SUPPORT_ARCHIVE = re.compile(
    r"lib(cpuinfo|pthreadpool|miniz|(std)?c\+\+\w*|gcc\w*|unwind|c_nonshared|clang_rt.*)\."
)
_SECTIONS = {
    Role.RELOCATIONS: "relocations",
    Role.CONSTANTS: "merged strings and constants",
    Role.UNWINDING: "unwinding tables",
    Role.LOADING: "dynamic linking",
    Role.CALL_STUBS: "dynamic linking",
    Role.CODE: "alignment and thunks",
}


class Origin(NamedTuple):
    component: str
    file: str
    indexed: str = ""  # what the operator index calls the file, if a selection decides on it


# A map of Mach-O leaves out the tables that the loader reads, so they count here too.
HEADERS = Origin(LINKER, "headers and padding")


class Origins:
    def __init__(self, index: Index) -> None:
        files = index.extended().files
        self._sources = {PurePosixPath(stub_name(source)).stem: source for source in files}
        for stub in core_sources(index):
            # The core compiles several files of a folder as one.
            sources = _INCLUDED.findall(stub.text)
            name = f"{commonpath(sources)}/*" if len(sources) > 1 else sources[0]
            self._sources[PurePosixPath(stub.name).stem] = name
        self._known: dict[tuple[str, str], Origin] = {}

    def of(self, piece: Piece) -> Origin:
        if not piece.object:
            return Origin(LINKER, _SECTIONS.get(role_of(piece.section), "other sections"))
        key = (piece.archive, piece.object)
        if key not in self._known:
            self._known[key] = self._find(*(PurePosixPath(path).name for path in key))
        return self._known[key]

    def _find(self, archive: str, member: str) -> Origin:
        stem = re.sub(r"(\.pic)?\.o$", "", member)
        core = archive.startswith("libpytorch_core.")
        if core or re.search(r"_(runtime|seal)\.", archive):
            if source := self._sources.get(stem):
                components = (name for pattern, name in _SOURCES if pattern.match(source))
                return Origin(next(components, SUPPORT), source, "" if core else source)
            if re.fullmatch(r"operators_\d+", stem):
                return Origin(GLUE, "entry points, wrappers and registration", GENERATED)
            if re.fullmatch(r"autograd_\d+", stem):
                return Origin("Autograd", "generated kernels and backward nodes", GENERATED)
            if stem == "declarations":
                return Origin(GLUE, "schemas for the compiler")
            if stem == "seal":
                return Origin(GLUE, "selection and error stubs")
            for prefix, component in (("xnnpack_", XNNPACK), ("qnnpack_", QNNPACK)):
                if stem.startswith(prefix):
                    return Origin(component, stem.removeprefix(prefix))
        name = f"{archive}({stem})" if archive else stem
        support = _SUPPORT_ARCHIVE.match(archive) or re.fullmatch(r"crt(begin|end|i|n)\w*", name)
        return Origin(SUPPORT if support else OWN, name)
