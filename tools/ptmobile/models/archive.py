"""Bounded access to the records of a PyTorch zip archive."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from collections import Counter
from typing import BinaryIO

from ptmobile.catalog.names import quoted
from ptmobile.models.refusals import (
    MAX_DIRECTORY_BYTES,
    MAX_RECORD_BYTES,
    ModelError,
    damaged,
    over_limit,
)

_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    ValueError,
)
_CHUNK_BYTES = 1 << 20
_AS_WRITTEN = "Use the file as PyTorch wrote it, without zipping it again."


class _BoundedFile(io.RawIOBase):
    """Refuses one huge read, which is how `zipfile` takes in the table of contents."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        if size > MAX_DIRECTORY_BYTES:
            raise over_limit("the zip directory", f"{MAX_DIRECTORY_BYTES >> 20} MiB")
        return self._stream.read(size)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def seekable(self) -> bool:
        return True


class Archive:
    """Names records as PyTorch does: relative to the folder of the archive's first entry."""

    def __init__(self, stream: BinaryIO) -> None:
        try:
            self._zip = zipfile.ZipFile(_BoundedFile(stream))
        except _ZIP_ERRORS:
            raise damaged("the zip directory at its end is missing or unreadable") from None
        self.paths = self._zip.namelist()
        self._folder = folder = self.paths[0].partition("/")[0] + "/" if self.paths else ""
        self._records = {
            entry.filename.removeprefix(folder): entry
            for entry in self._zip.infolist()
            if entry.filename.startswith(folder)
        }
        self.records = self._records.keys()

    def check_layout(self) -> None:
        """Refuses what a zip program can add, and PyTorch's loader then fails on or misreads."""
        for path, count in Counter(self.paths).items():
            if count > 1 or not path.startswith(self._folder):
                where = "twice" if count > 1 else f"outside its top folder {quoted(self._folder)}"
                raise ModelError(f"was zipped again, and has {quoted(path)} {where}", _AS_WRITTEN)

    def size(self, record: str) -> int:
        return self._entry(record).file_size

    def read(self, record: str) -> bytes:
        """The record's bytes, checked against its checksum."""
        entry = self._entry(record)
        if entry.file_size > MAX_RECORD_BYTES:
            raise over_limit(f"the record {quoted(record)}", f"{MAX_RECORD_BYTES >> 20} MiB")
        try:
            with self._zip.open(entry) as stream:
                return b"".join(iter(lambda: stream.read(_CHUNK_BYTES), b""))
        except _ZIP_ERRORS:
            raise damaged(f"the record {quoted(record)} fails its integrity check") from None

    def _entry(self, record: str) -> zipfile.ZipInfo:
        entry = self._records.get(record)
        if entry is None:
            raise damaged(f"the record {quoted(record)} is missing")
        is_encrypted = entry.flag_bits & 1
        if is_encrypted or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ModelError(
                f"the record {quoted(record)} is encrypted, or compressed in a way that PyTorch "
                "does not read",
                _AS_WRITTEN,
            )
        return entry
