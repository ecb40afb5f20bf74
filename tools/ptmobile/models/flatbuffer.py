"""Reads flatbuffer tables from a file, checking every offset and bounding the work.

The `flatbuffers` package has no verifier, needs the whole file in memory and imports NumPy.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterator
from typing import BinaryIO

from ptmobile.models.refusals import MAX_RECORD_BYTES, MAX_STEPS, damaged, over_limit

I8, U8, U16, I32, U32 = (struct.Struct(f"<{code}") for code in "bBHiI")

_PAGE_BYTES = 4096
_CACHED_PAGES = 1024


class Buffer:
    """A file, read a page at a time."""

    def __init__(self, stream: BinaryIO, size: int) -> None:
        self._stream = stream
        self._size = size
        self._page = functools.lru_cache(_CACHED_PAGES)(self._read_page)
        self._steps = 0
        self._text_bytes = 0

    def root(self) -> Table:
        return Table(self, self.follow(0))

    def check(self, at: int, size: int) -> None:
        if at < 0 or at + size > self._size:
            raise damaged("the flatbuffer points outside the file")

    def number(self, at: int, layout: struct.Struct) -> int:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise over_limit("the flatbuffer", f"{MAX_STEPS:,} fields")
        self.check(at, layout.size)
        page, offset = divmod(at, _PAGE_BYTES)
        value: int = layout.unpack_from(self._page(page), offset)[0]
        return value

    def follow(self, at: int) -> int:
        return at + self.number(at, U32)

    def text(self, at: int) -> str:
        size = self.number(at, U32)
        self.check(at + U32.size, size)
        self._text_bytes += size
        if self._text_bytes > MAX_RECORD_BYTES:
            raise over_limit("the text in the flatbuffer", f"{MAX_RECORD_BYTES >> 20} MiB")
        self._stream.seek(at + U32.size)
        return self._stream.read(size).decode(errors="replace")

    def _read_page(self, page: int) -> bytes:
        # With the overlap, no number spans two pages.
        self._stream.seek(page * _PAGE_BYTES)
        return self._stream.read(_PAGE_BYTES + U32.size)


class Table:
    """Fields are numbered in the order of the schema; a union takes two numbers."""

    def __init__(self, buffer: Buffer, at: int) -> None:
        self._buffer = buffer
        self._at = at
        self._vtable = at - buffer.number(at, I32)
        self._vtable_size = buffer.number(self._vtable, U16)

    def number(self, field: int, layout: struct.Struct, default: int = 0) -> int:
        at = self._locate(field)
        return default if at is None else self._buffer.number(at, layout)

    def text(self, field: int) -> str:
        at = self._locate(field)
        return "" if at is None else self._buffer.text(self._buffer.follow(at))

    def table(self, field: int) -> Table | None:
        at = self._locate(field)
        return None if at is None else Table(self._buffer, self._buffer.follow(at))

    def vector(self, field: int, item_size: int = U32.size) -> range:
        """Where each item is."""
        at = self._locate(field)
        if at is None:
            return range(0)
        at = self._buffer.follow(at)
        start, size = at + U32.size, self._buffer.number(at, U32) * item_size
        self._buffer.check(start, size)
        return range(start, start + size, item_size)

    def indices(self, field: int) -> Iterator[int]:
        return (self._buffer.number(at, U32) for at in self.vector(field))

    def texts(self, field: int) -> Iterator[str]:
        return (self._buffer.text(self._buffer.follow(at)) for at in self.vector(field))

    def tables(self, field: int) -> Iterator[Table]:
        return (Table(self._buffer, self._buffer.follow(at)) for at in self.vector(field))

    def _locate(self, field: int) -> int | None:
        slot = U16.size * (field + 2)
        offset = self._buffer.number(self._vtable + slot, U16) if slot < self._vtable_size else 0
        return self._at + offset if offset else None
