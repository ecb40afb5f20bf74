"""Reads a shipped library: a shared library or program, or an app or framework that holds one."""

from __future__ import annotations

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ptmobile.binary import Object, is_object, open_object
from ptmobile.errors import InputError
from ptmobile.models import Kind, kind_of
from ptmobile.report.carried import contents_in
from ptmobile.selection.contents import Contents

_MAX_BYTES = 2 << 30
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_FIX = "give the output of a pt_selective_library, a pt_android_archive or a pt_apple_framework"
_LIBRARY = re.compile(r"\.(so|dylib)$|(^|/)([^/]+)\.framework/(Versions/A/)?\3$")


@dataclass(frozen=True)
class Library:
    binary: Object
    contents: Contents


def is_framework(path: Path) -> bool:
    return path.suffix in (".framework", ".xcframework") and path.is_dir()


def find_library(path: Path) -> Library | None:
    """The runtime in the file, if it has one. Of an archive's ABIs, the first by name."""
    found = []
    try:
        for name, data, file in _binaries(path):
            if is_object(data) and (contents := contents_in(data, file)):
                found.append(Library(open_object(name, data, file), contents))
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror or error}", _FIX) from None
    except _ZIP_ERRORS:
        raise InputError(str(path), "is a damaged or encrypted zip archive", _FIX) from None
    for other in found:
        other.binary.sections()  # The selection lies early in the file, so it outlives a cut.
        if other.contents != found[0].contents:
            cause = f"holds different runtimes in {found[0].binary.name} and {other.binary.name}"
            raise InputError(str(path), cause, "unzip it, and name one library")
    return found[0] if found else None


def read_library(path: Path) -> Library:
    if library := find_library(path):
        return library
    raise InputError(str(path), "is not a library that carries its selection", _FIX)


def _binaries(path: Path) -> Iterator[tuple[str, bytes, str]]:
    """The name and the content of each, and what messages call it."""
    if is_framework(path):
        for file in sorted(x for x in path.rglob("*") if _LIBRARY.search(x.as_posix())):
            yield str(file.relative_to(path)), file.read_bytes(), str(file)
    elif (kind := kind_of(path)) is Kind.COMPILED:
        yield path.name, path.read_bytes(), str(path)
    elif kind is Kind.APP:
        with zipfile.ZipFile(path) as archive:
            for name in sorted(filter(_LIBRARY.search, archive.namelist())):
                if archive.getinfo(name).file_size > _MAX_BYTES:
                    raise InputError(str(path), f"{name} is over {_MAX_BYTES >> 30} GiB", _FIX)
                yield name, archive.read(name), f"{path}: {name}"
