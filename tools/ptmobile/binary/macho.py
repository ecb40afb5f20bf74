"""Mach-O, the format of iOS and macOS.

`pt` reads libraries where no LLVM is installed, and macholib makes a Python object of every field
of every symbol, of which a runtime's archives hold some 100,000. //tests/apple checks this reader
against LLVM's tools.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptmobile.binary.objects import Format, Object, Section, Symbol, damaged
from ptmobile.catalog.platforms import ARCHITECTURES, PLATFORMS
from ptmobile.errors import InputError

MAGIC = b"\xcf\xfa\xed\xfe"
# A file for several processors. A Java class starts with the same four bytes, and then no zeros.
UNIVERSAL = tuple(b"\xca\xfe\xba\xbe\0\0\0" + bytes([count]) for count in range(1, 9))

_HEADER_BYTES = 32
_SYMTAB, _ID_DYLIB, _SEGMENT, _BUILD_VERSION = 0x2, 0xD, 0x19, 0x32
_LOADS_DYLIB = (0xC, 0x80000018, 0x8000001F, 0x80000023)
_DEBUGGER, _PRIVATE, _KIND, _EXTERNAL = 0xE0, 0x10, 0x0E, 0x01
_WEAK_REFERENCE, _WEAK_DEFINITION = 0x40, 0x80
_ZERO_FILLED, _THREAD_VARIABLES = (0x1, 0xC, 0x12), 0x13
_INSTRUCTIONS, _DEBUG = 0x80000400, 0x02000000
_CPUS = {entry["macho_cpu"]: name for name, entry in ARCHITECTURES.items()}
_PLATFORMS = {x["macho_platform"]: name for name, x in PLATFORMS.items() if "macho_platform" in x}


class Target(NamedTuple):
    """What a library was linked for."""

    platform: str  # a key of PLATFORMS
    minimum_os: tuple[int, int, int]


class _Section(NamedTuple):
    name: str
    size: int
    offset: int
    flags: int


class MachObject(Object):
    @property
    def architecture(self) -> str | None:
        return _CPUS.get(self._unpack("<I", 4)[0])

    @property
    def target(self) -> Target | None:
        """None if it is for no platform of ours."""
        for start in self._commands(_BUILD_VERSION):
            number, version = self._unpack("<II", start + 8)
            platform = _PLATFORMS.get(number)
            if platform and PLATFORMS[platform]["architecture"] == self.architecture:
                return Target(platform, (version >> 16, version >> 8 & 255, version & 255))
        return None

    @property
    def install_name(self) -> str | None:
        """The path by which a program that links this library asks for it."""
        return next(self._library_names(_ID_DYLIB), None)

    def _commands(self, *kinds: int) -> Iterator[int]:
        """Where each load command of these kinds starts."""
        start = _HEADER_BYTES
        for _ in range(self._unpack("<I", 16)[0]):
            kind, size = self._unpack("<II", start)
            if size < 8:
                raise self._damaged()
            if kind in kinds:
                yield start
            start += size

    def _library_names(self, *kinds: int) -> Iterator[str]:
        for start in self._commands(*kinds):
            yield self._text(self.data, start + self._unpack("<I", start + 8)[0])

    def _name(self, start: int) -> str:
        return self._text(self._bytes(start, 16) + b"\0", 0)

    @functools.cached_property
    def _sections(self) -> list[_Section]:
        sections = []
        for segment in self._commands(_SEGMENT):
            for number in range(self._unpack("<I", segment + 64)[0]):
                start = segment + 72 + 80 * number
                sections.append(_Section(self._name(start), *self._unpack("<QI12xI", start + 40)))
        return sections

    def _stored(self) -> list[_Section]:
        return [s for s in self._sections if s.size and s.flags & 255 not in _ZERO_FILLED]

    def _rows(self) -> Iterator[tuple[str, int, int, int, int]]:
        """Each symbol's name, type, section, flags and value."""
        for start in self._commands(_SYMTAB):
            offset, count, *names_at = self._unpack("<4I", start + 8)
            rows, names = self._bytes(offset, 16 * count), self._bytes(*names_at)
            for name, kind, section, flags, value in struct.iter_unpack("<IBBHQ", rows):
                if not kind & _DEBUGGER:
                    yield self._text(names, name).removeprefix("_"), kind, section, flags, value

    def sections(self) -> list[Section]:
        found = [Section(s.name, s.size, not s.flags & _DEBUG) for s in self._stored()]
        for segment in self._commands(_SEGMENT):
            offset, size = self._unpack("<QQ", segment + 40)
            if offset + size > len(self.data):
                raise self._damaged()
            # The loader's tables and the symbols are a segment with no sections.
            if self._name(segment + 8) == "__LINKEDIT":
                local = sum(18 + len(name) for name in self.local_names())
                found += [Section("__LINKEDIT", max(0, size - local), True)]
                found += [Section("local symbols", local, False)] if local else []
        if sum(section.size for section in found) > len(self.data):
            raise self._damaged()
        return found

    def symbols(self) -> Iterator[Symbol]:
        per_thread = {
            number
            for number, section in enumerate(self._sections, 1)
            if section.flags & 255 == _THREAD_VARIABLES
        }
        weak = _WEAK_REFERENCE | _WEAK_DEFINITION
        for name, kind, section, flags, value in self._rows():
            if kind & _EXTERNAL:
                # A common symbol has no section, and its size as its value.
                defined = bool(kind & _KIND or value)
                yield Symbol(
                    name=name,
                    defined=defined,
                    weak=bool(flags & (weak if defined else _WEAK_REFERENCE)),
                    # Both flags on a definition tell the linker to hide it.
                    visible=not (kind & _PRIVATE or (defined and flags & weak == weak)),
                    thread_local=section in per_thread,  # Only a definition says so.
                )

    def local_names(self) -> Iterator[str]:
        return (name for name, kind, *_ in self._rows() if name and not kind & _EXTERNAL)

    def needed(self) -> Iterator[str]:
        return self._library_names(*_LOADS_DYLIB)

    def _data_sections(self) -> Iterator[bytes]:
        data = (s for s in self._stored() if not s.flags & (_INSTRUCTIONS | _DEBUG))
        return (self._bytes(section.offset, section.size) for section in data)


def arm64_part(data: bytes, file: str) -> bytes:
    """The object or archive for arm64 in a universal file. Any other file is given back whole."""
    if not data.startswith(UNIVERSAL):
        return data
    table = data[8 : 8 + 20 * data[7]]
    if len(table) < 20 * data[7]:
        raise damaged(file)
    for cpu, offset, size in struct.iter_unpack(">I4xII4x", table):
        if _CPUS.get(cpu) == "arm64":
            if offset + size > len(data):
                raise damaged(file)
            return data[offset : offset + size]
    raise InputError(file, "is a universal file with no part for arm64", "compile it for arm64 too")


def _symbol_list(symbols: Iterable[str]) -> str:
    return "".join(f"_{symbol}\n" for symbol in sorted(symbols))


FORMAT = Format(
    prefix="_",
    alias=".private_extern {symbol}\n.weak_definition {symbol}\n.set {symbol},{target}",
    exports_file=_symbol_list,
)
