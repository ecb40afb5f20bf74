"""ELF, the format of Linux and Android.

A runtime's archives hold some 100,000 symbols, which pyelftools takes most of a minute to read.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ptmobile.binary.objects import Format, Object, Section, Symbol
from ptmobile.catalog.platforms import ARCHITECTURES

MAGIC = b"\x7fELF"

_SYMTAB, _DYNAMIC, _DYNSYM = 2, 6, 11
_NEEDED = 1
_WEAK, _TLS, _PROTECTED = 2, 6, 3
_ALLOCATED, _EXECUTABLE, _NO_BITS = 2, 4, 8
_MACHINES = {entry["elf_machine"]: name for name, entry in ARCHITECTURES.items()}


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class ElfObject(Object):
    @property
    def _wide(self) -> bool:
        return self.data[4:5] == b"\2"

    @property
    def architecture(self) -> str | None:
        return _MACHINES.get(self._unpack("<H", 18)[0])

    @functools.cached_property
    def _sections(self) -> list[_Section]:
        start, size, count = self._unpack(*(("<Q10xHH", 40) if self._wide else ("<I10xHH", 32)))
        layout = struct.Struct("<IIQQQQII16x" if self._wide else "<8I8x")
        if size != layout.size:
            raise self._damaged()
        # A count too large for the header stands in the first section.
        count = count or _Section(*self._unpack(layout.format, start)).size
        return [_Section(*row) for row in layout.iter_unpack(self._bytes(start, count * size))]

    def _strings(self, number: int) -> Callable[[int], str]:
        """Looks names up in the string table that is the section of that number."""
        if number >= len(self._sections):
            raise self._damaged()
        names = self._bytes(self._sections[number].offset, self._sections[number].size)
        return functools.partial(self._text, names)

    def _table(self, section: _Section, layout: str) -> list[tuple[int, ...]]:
        if section.size % struct.calcsize(layout):
            raise self._damaged()
        return list(struct.iter_unpack(layout, self._bytes(section.offset, section.size)))

    def _rows(self, *, local: bool) -> Iterator[tuple[str, int, int, int]]:
        """Each symbol's name, type and binding, visibility and section."""
        tables = [s for kind in (_SYMTAB, _DYNSYM) for s in self._sections if s.type == kind]
        for table in tables[:1]:
            name = self._strings(table.link)
            rows = self._table(table, "<IBBH16x" if self._wide else "<I8xBBH")
            for start, info, other, section in rows[: table.info] if local else rows[table.info :]:
                yield name(start), info, other, section

    def sections(self) -> list[Section]:
        name = self._strings(self._unpack("<H", 62 if self._wide else 50)[0])
        stored = [s for s in self._sections if s.size and s.type != _NO_BITS]
        if sum(section.size for section in stored) > len(self.data):
            raise self._damaged()
        return [Section(name(s.name), s.size, bool(s.flags & _ALLOCATED)) for s in stored]

    def symbols(self) -> Iterator[Symbol]:
        for name, info, other, section in self._rows(local=False):
            yield Symbol(
                name=name,
                defined=section != 0,
                weak=info >> 4 == _WEAK,
                visible=other & 3 in (0, _PROTECTED),
                thread_local=info & 15 == _TLS,
            )

    def local_names(self) -> Iterator[str]:
        return (name for name, *_ in self._rows(local=True) if name)

    def needed(self) -> Iterator[str]:
        for table in (section for section in self._sections if section.type == _DYNAMIC):
            name, rows = (
                self._strings(table.link),
                self._table(table, "<qQ" if self._wide else "<iI"),
            )
            yield from (name(start) for tag, start in rows if tag == _NEEDED)

    def _data_sections(self) -> Iterator[bytes]:
        for section in self._sections:
            is_data = section.flags & (_ALLOCATED | _EXECUTABLE) == _ALLOCATED
            if is_data and section.type != _NO_BITS:
                yield self._bytes(section.offset, section.size)


def _version_script(symbols: Iterable[str]) -> str:
    names = "".join(f'    "{symbol}";\n' for symbol in sorted(symbols))
    return "{\n" + (f"  global:\n{names}" if names else "") + "  local: *;\n};\n"


FORMAT = Format(
    prefix="",
    alias=".weak {symbol}\n.hidden {symbol}\n.set {symbol},{target}",
    exports_file=_version_script,
)
