"""Reads ELF objects, libraries and archives, and writes an ELF linker's list of exports.

A runtime's archives hold some 100,000 symbols, which pyelftools takes most of a minute to read.
"""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ptmobile.catalog.platforms import ARCHITECTURES
from ptmobile.errors import InputError

_ARCHIVE = b"!<arch>\n"
_THIN_ARCHIVE = b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60
_ELF = b"\x7fELF"
_BITCODE = b"BC\xc0\xde"
_GCC_BYTECODE = b"\0__gnu_lto_slim\0"  # the one symbol of an ELF object that holds no machine code
_SYMTAB, _DYNAMIC, _DYNSYM = 2, 6, 11
_NEEDED = 1
_WEAK, _TLS, _PROTECTED = 2, 6, 3
_ALLOCATED, _EXECUTABLE, _NO_BITS = 2, 4, 8
_MACHINES = {entry["elf_machine"]: name for name, entry in ARCHITECTURES.items()}


class Symbol(NamedTuple):
    name: str
    defined: bool
    weak: bool
    visible: bool
    thread_local: bool


class Section(NamedTuple):
    name: str
    size: int
    loaded: bool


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
    file: str = ""  # what messages call the file that holds it

    @property
    def _wide(self) -> bool:
        return self.data[4:5] == b"\2"

    @property
    def architecture(self) -> str | None:
        return _MACHINES.get(self._unpack("<H", 18)[0])

    def _damaged(self) -> InputError:
        return _damaged(self.file or self.name)

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        if offset + struct.calcsize(layout) > len(self.data):
            raise self._damaged()
        return struct.unpack_from(layout, self.data, offset)

    @functools.cached_property
    def _sections(self) -> list[_Section]:
        start, size, count = self._unpack(*(("<Q10xHH", 40) if self._wide else ("<I10xHH", 32)))
        layout = struct.Struct("<IIQQQQII16x" if self._wide else "<8I8x")
        if size != layout.size:
            raise self._damaged()
        # A count too large for the header stands in the first section.
        count = count or _Section(*self._unpack(layout.format, start)).size
        return [_Section(*row) for row in layout.iter_unpack(self._bytes(start, count * size))]

    def _bytes(self, offset: int, size: int) -> bytes:
        if offset + size > len(self.data):
            raise self._damaged()
        return self.data[offset : offset + size]

    def _strings(self, number: int) -> Callable[[int], str]:
        """Looks names up in the string table that is the section of that number."""
        if number >= len(self._sections):
            raise self._damaged()
        names = self._bytes(self._sections[number].offset, self._sections[number].size)

        def name(start: int) -> str:
            if (end := names.find(0, start)) < 0:
                raise self._damaged()
            return names[start:end].decode(errors="replace")

        return name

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
        """Those that take room in the file."""
        name = self._strings(self._unpack("<H", 62 if self._wide else 50)[0])
        stored = [s for s in self._sections if s.size and s.type != _NO_BITS]
        if sum(section.size for section in stored) > len(self.data):
            raise self._damaged()
        return [Section(name(s.name), s.size, bool(s.flags & _ALLOCATED)) for s in stored]

    def symbols(self) -> Iterator[Symbol]:
        """The global symbols. Those of a stripped library are its dynamic ones."""
        for name, info, other, section in self._rows(local=False):
            yield Symbol(
                name=name,
                defined=section != 0,
                weak=info >> 4 == _WEAK,
                visible=other & 3 in (0, _PROTECTED),
                thread_local=info & 15 == _TLS,
            )

    def local_names(self) -> Iterator[str]:
        """The names of the symbols that other files cannot refer to."""
        return (name for name, *_ in self._rows(local=True) if name)

    def needed(self) -> Iterator[str]:
        """The shared libraries that it asks the loader for."""
        for table in (section for section in self._sections if section.type == _DYNAMIC):
            name, rows = (
                self._strings(table.link),
                self._table(table, "<qQ" if self._wide else "<iI"),
            )
            yield from (name(start) for tag, start in rows if tag == _NEEDED)

    def strings(self) -> Iterator[str]:
        """The C strings in its data."""
        for section in self._sections:
            is_data = section.flags & (_ALLOCATED | _EXECUTABLE) == _ALLOCATED
            if is_data and section.type != _NO_BITS:
                content = self._bytes(section.offset, section.size)
                for text in re.findall(rb"[ -~]+\0?", content):
                    if text.endswith(b"\0"):
                        yield text[:-1].decode()


def is_compiled(head: bytes) -> bool:
    """Whether a file that starts so is meant for `read_objects`."""
    return head.startswith((_ELF, _ARCHIVE, _THIN_ARCHIVE, _BITCODE))


def is_object(head: bytes) -> bool:
    """Whether it is one object, library or program, and not an archive of them."""
    return head.startswith(_ELF)


def exports_file(symbols: Iterable[str]) -> str:
    """The version script that makes a library export these symbols and no other."""
    names = "".join(f'    "{symbol}";\n' for symbol in sorted(symbols))
    return "{\n" + (f"  global:\n{names}" if names else "") + "  local: *;\n};\n"


def read_objects(path: Path) -> Iterator[Object]:
    """The file itself, each member of an archive, or each file in a folder."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from read_objects(child)
        return
    file, data = str(path), path.read_bytes()
    if data.startswith(_THIN_ARCHIVE):
        cause = "is a thin archive, which holds only the names of its objects"
        raise InputError(file, cause, "archive them without ar's T option or --thin")
    members = _members(file, data) if data.startswith(_ARCHIVE) else [(path.name, data)]
    for name, content in members:
        if content.startswith(_BITCODE) or _GCC_BYTECODE in content:
            raise InputError(
                file,
                f"{name} holds a compiler's bitcode, so its calls cannot be read",
                'compile it without link-time optimisation: features = ["-thin_lto"], no -flto',
            )
        if _ELF.startswith(content):
            raise _damaged(file)
        if not content.startswith(_ELF) or content[5:6] == b"\2":
            cause = f"{name} is not a little-endian ELF object, so its calls cannot be read"
            raise InputError(file, cause, "compile it for Linux or Android, on x86-64 or ARM")
        yield Object(name, content, file)


def _damaged(file: str) -> InputError:
    return InputError(file, "is a truncated or damaged object file or archive", "compile it again")


def _members(file: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    position, long_names = len(_ARCHIVE), b""
    while position < len(data):
        start = position + _MEMBER_HEADER_BYTES
        name, digits = data[position:start][:16].rstrip(), data[position:start][48:58].strip()
        if not digits.isdigit() or start + int(digits) > len(data):
            raise _damaged(file)
        content = data[start : start + int(digits)]
        position = start + len(content) + len(content) % 2
        if name == b"//":
            long_names = content
        elif name not in (b"/", b"/SYM64/"):
            if name.startswith(b"/") and name[1:].isdigit():
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            yield name.rstrip(b"/").decode(errors="replace"), content
