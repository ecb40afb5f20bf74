"""Reads a shipped library: a shared library or program, or an .aar or .apk that holds one."""

from __future__ import annotations

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptmobile.errors import InputError
from ptmobile.models.archive import Archive
from ptmobile.models.refusals import ModelError
from ptmobile.report.carried import contents_in
from ptmobile.selection.contents import Contents

ELF = b"\x7fELF"
_MAX_BYTES = 2 << 30
_MACHINES = {40: "armv7", 62: "x86_64", 183: "arm64"}
_NO_BITS, _ALLOCATED = 8, 2
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_FIX = "give the output of a pt_selective_library or a pt_android_archive"


class Section(NamedTuple):
    name: str
    size: int
    loaded: bool


@dataclass(frozen=True)
class Library:
    file: str  # what messages call it
    name: str
    data: bytes
    contents: Contents

    @property
    def architecture(self) -> str | None:
        return _MACHINES.get(int.from_bytes(self.data[18:20], "little"))

    def sections(self) -> list[Section]:
        """Those that take room in the file."""
        try:
            sections = list(_sections(self.data))
        except (struct.error, IndexError, OverflowError, ValueError):
            sections = None
        if sections is None or sum(section.size for section in sections) > len(self.data):
            raise InputError(self.file, "has a truncated or damaged section table", _FIX)
        return sections


def _sections(data: bytes) -> Iterator[Section]:
    wide = data[4] == 2
    start, step, count, names = struct.unpack_from("<40xQ10x3H" if wide else "<32xI10x3H", data)
    layout = "<IIQ8xQQ" if wide else "<III4xII"
    rows = [struct.unpack_from(layout, data, start + number * step) for number in range(count)]
    for name, kind, flags, _, size in rows:
        if size and kind != _NO_BITS:
            first = rows[names][3] + name
            text = data[first : data.index(0, first)].decode(errors="replace")
            yield Section(text, size, bool(flags & _ALLOCATED))


def holds_libraries(path: Path) -> bool:
    """Whether it is a zip of an app or an Android library, and not a model."""
    try:
        with path.open("rb") as stream:
            names = Archive(stream).paths
    except (OSError, ModelError, *_ZIP_ERRORS):
        return False
    is_model = any(name.endswith("/data.pkl") for name in names)
    return not is_model and any(name.endswith((".so", "AndroidManifest.xml")) for name in names)


def find_library(path: Path) -> Library | None:
    """The runtime in the file, if it has one. Of an archive's ABIs, the first by name."""
    found = []
    try:
        for file, name, data in _binaries(path):
            if contents := contents_in(data, file):
                found.append(Library(file, name, data, contents))
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}", _FIX) from None
    except _ZIP_ERRORS:
        raise InputError(str(path), "is a damaged or encrypted zip archive", _FIX) from None
    for other in found:
        other.sections()  # The selection lies early in the file, so it outlives a cut.
        if other.contents != found[0].contents:
            cause = f"holds different runtimes in {found[0].name} and {other.name}"
            raise InputError(str(path), cause, "unzip it, and name one library")
    return found[0] if found else None


def read_library(path: Path) -> Library:
    if library := find_library(path):
        return library
    raise InputError(str(path), "is not a library that carries its selection", _FIX)


def _binaries(path: Path) -> Iterator[tuple[str, str, bytes]]:
    if not holds_libraries(path):
        with path.open("rb") as stream:
            if stream.read(len(ELF)) == ELF:
                yield str(path), path.name, ELF + stream.read()
        return
    with zipfile.ZipFile(path) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".so")):
            if archive.getinfo(name).file_size > _MAX_BYTES:
                raise InputError(str(path), f"{name} is over {_MAX_BYTES >> 30} GiB", _FIX)
            yield f"{path}: {name}", name, archive.read(name)
