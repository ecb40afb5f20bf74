"""Adds to the `flatbuffers` package what it lacks: checks of lengths, and a bound on the work."""

from __future__ import annotations

from collections.abc import Iterator
from mmap import mmap
from typing import Any

import flatbuffers

from ptmobile.models.refusals import MAX_RECORD_BYTES, MAX_STEPS, over_limit

_OFFSET = flatbuffers.number_types.Uint32Flags


class Table:
    """Fields are numbered in the order of the schema; a union takes two numbers.

    An offset that leaves the file raises IndexError, TypeError or struct.error.
    """

    def __init__(self, data: mmap, pointer: int = 0, used: list[int] | None = None) -> None:
        self._table = flatbuffers.Table(data, flatbuffers.Table(data, 0).Indirect(pointer))
        self._used = used or [0, 0]  # fields and bytes, for the whole file

    def number(self, field: int, kind: str = "Uint32", default: int = 0) -> int:
        self._count(1)
        flags = getattr(flatbuffers.number_types, f"{kind}Flags")
        return int(self._table.GetSlot(4 + 2 * field, default, flags))

    def scalar(self, field: int, kind: str) -> Any:
        """The value of a struct that has one member, and that a union points to."""
        flags = getattr(flatbuffers.number_types, f"{kind}Flags")
        return self._table.Get(flags, self._table.Indirect(self._pointer(field)))

    def table(self, field: int) -> Table | None:
        pointer = self._pointer(field)
        return Table(self._table.Bytes, pointer, self._used) if pointer else None

    def vector(self, field: int, item_size: int = 4) -> range:
        """Where each item is."""
        return self._items(pointer, item_size) if (pointer := self._pointer(field)) else range(0)

    def data(self, field: int, item_size: int = 1) -> bytes:
        items = self.vector(field, item_size)
        self._count(len(items) if item_size > 1 else 0)
        return self._bytes(items)

    def text(self, field: int) -> str:
        return self.data(field).decode(errors="replace")

    def texts(self, field: int) -> Iterator[str]:
        return (
            self._bytes(self._items(at, 1)).decode(errors="replace") for at in self.vector(field)
        )

    def tables(self, field: int) -> Iterator[Table]:
        return (Table(self._table.Bytes, at, self._used) for at in self.vector(field))

    def _pointer(self, field: int) -> int:
        self._count(1)
        offset = self._table.Offset(4 + 2 * field)
        return int(offset and self._table.Pos + offset)

    def _items(self, pointer: int, item_size: int) -> range:
        at = self._table.Indirect(pointer)
        items = range(at + 4, at + 4 + self._table.Get(_OFFSET, at) * item_size, item_size)
        if items.stop > len(self._table.Bytes):
            raise IndexError(items.stop)
        return items

    def _bytes(self, items: range) -> bytes:
        self._count(1, items.stop - items.start)
        return bytes(self._table.Bytes[items.start : items.stop])

    def _count(self, fields: int, size: int = 0) -> None:
        self._used[0] += fields
        self._used[1] += size
        if self._used[0] > MAX_STEPS:
            raise over_limit("the flatbuffer", f"{MAX_STEPS:,} fields")
        if self._used[1] > MAX_RECORD_BYTES:
            raise over_limit("the code in the flatbuffer", f"{MAX_RECORD_BYTES >> 20} MiB")
