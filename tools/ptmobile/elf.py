"""Reads symbols and strings from ELF objects and archives.

A runtime's archives hold some 100,000 symbols, which pyelftools takes most of a minute to read.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptmobile.errors import InputError

_ARCHIVE = b"!<arch>\n"
_ELF = b"\x7fELF"
_SYMTAB, _DYNSYM = 2, 11
_WEAK, _TLS, _PROTECTED = 2, 6, 3
_ALLOCATED, _EXECUTABLE, _NO_BITS = 2, 4, 8


class Symbol(NamedTuple):
    name: str
    defined: bool
    weak: bool
    visible: bool
    thread_local: bool


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


@dataclass(frozen=True)
class Object:
    name: str
    data: bytes

    @property
    def _wide(self) -> bool:
        return self.data[4] == 2

    def _sections(self) -> list[_Section]:
        (start,) = struct.unpack_from(*(("<Q", self.data, 40) if self._wide else ("<I", self.data, 32)))
        size, count = struct.unpack_from("<HH", self.data, 58 if self._wide else 46)
        layout = "<IIQQQQII" if self._wide else "<8I"

        def section(number: int) -> _Section:
            return _Section(*struct.unpack_from(layout, self.data, start + number * size))

        # A count too large for the header stands in the first section.
        return [section(number) for number in range(count or section(0).size)]

    def _bytes(self, section: _Section) -> bytes:
        return self.data[section.offset : section.offset + section.size]

    def symbols(self) -> Iterator[Symbol]:
        """The global symbols. Those of a stripped library are its dynamic ones."""
        sections = self._sections()
        tables = [s for kind in (_SYMTAB, _DYNSYM) for s in sections if s.type == kind]
        for table in tables[:1]:
            names = self._bytes(sections[table.link])
            layout = struct.Struct("<IBBH16x" if self._wide else "<I8xBBH")
            rows = self._bytes(table)[table.info * layout.size :]
            for start, info, other, section in layout.iter_unpack(rows):
                yield Symbol(
                    name=names[start : names.index(0, start)].decode(errors="replace"),
                    defined=section != 0,
                    weak=info >> 4 == _WEAK,
                    visible=other & 3 in (0, _PROTECTED),
                    thread_local=info & 15 == _TLS,
                )

    def strings(self) -> Iterator[str]:
        """The C strings in its data."""
        for section in self._sections():
            if section.flags & (_ALLOCATED | _EXECUTABLE) == _ALLOCATED and section.type != _NO_BITS:
                for text in re.findall(rb"[ -~]+(?=\0)", self._bytes(section)):
                    yield text.decode()


def read_objects(path: Path) -> Iterator[Object]:
    """The file itself, each member of an archive, or each file in a folder."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from read_objects(child)
        return
    data = path.read_bytes()
    members = _members(data) if data.startswith(_ARCHIVE) else [(path.name, data)]
    for name, content in members:
        if not content.startswith(_ELF) or content[5] != 1:
            raise InputError(
                str(path),
                f"{name} is not a little-endian ELF object, so its calls cannot be read",
                'compile it without link-time optimisation: features = ["-thin_lto"], no -flto',
            )
        yield Object(name, content)


def _members(data: bytes) -> Iterator[tuple[str, bytes]]:
    position, long_names = len(_ARCHIVE), b""
    while position + 60 <= len(data):
        name = data[position : position + 16].rstrip()
        size = int(data[position + 48 : position + 58])
        content = data[position + 60 : position + 60 + size]
        position += 60 + size + size % 2
        if name == b"//":
            long_names = content
        elif name not in (b"/", b"/SYM64/"):
            if name.startswith(b"/"):
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            yield name.rstrip(b"/").decode(errors="replace"), content
