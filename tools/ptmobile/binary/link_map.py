"""Reads which input sections a linker kept, from the map of lld, GNU ld, gold or Apple's ld."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ptmobile.errors import InputError

# Sections that take no room in a stripped file.
_NOT_SHIPPED = re.compile(
    r"\.(t?bss|relro_padding|symtab|strtab|shstrtab|comment|z?debug|stab|gdb_index"
    r"|gnu\.build\.attributes)|/DISCARD/|__(bss|common|thread_bss)$"
)
_LLD_HEAD = re.compile(r" +VMA +LMA +Size +Align +Out +In +Symbol")
# The indent after the numbers tells an output section from an input section and from a symbol.
_LLD_ROW = re.compile(r" *([0-9a-f]+) +[0-9a-f]+ +([0-9a-f]+) +\d+ ( {8})?(\S.*)")
_GNU_HEAD = re.compile(r"^(?:Linker script and memory map|Memory map)$", re.MULTILINE)
# A long name has its numbers on the next line.
_GNU_ROW = re.compile(
    r"^( ?)([^\s*]\S*)\n? +0x([0-9a-f]+) +0x([0-9a-f]+)(?: (\S.*))?.*$", re.MULTILINE
)
# Apple's linker and ld64.lld list the files, the sections, and then each symbol that they kept.
_MACHO_HEAD = "# Path: "
_MACHO_FILE = re.compile(r"^\[ *(\d+)\] (.*)$", re.MULTILINE)
_MACHO_SECTION = re.compile(r"^0x([0-9A-F]+)\t0x([0-9A-F]+)\t__\w+\t(\w+)$", re.MULTILINE)
_MACHO_SYMBOL = re.compile(
    r"^0x([0-9A-F]+)\t0x([0-9A-F]+)\t\[ *(\d+)\] (?:_([\w$]+))?", re.MULTILINE
)
_MEMBER = re.compile(r"(.*?\.(?:a|lo|rlib))(?:\[\d+\])?\((.*)\)")
_C_SECTION = re.compile(r"\.(?:text|rodata|data\.rel\.ro|data)(?:\.unlikely|\.hot)?\.([\w.]+)")
_GROUPING = re.compile(r"(startup|unlikely|hot|exit|local|rel|ro|str\d+|cst\d+)(\.|$)|\.")


class Piece(NamedTuple):
    """Bytes of the library that have one origin."""

    section: str  # the output section
    archive: str  # empty for a loose object
    object: str  # empty for what the linker made, merged or padded
    symbol: str  # mangled; empty unless the input section is named after one
    size: int


class _Input(NamedTuple):
    address: int
    size: int
    file: str
    symbol: str


@dataclass
class _Output:
    name: str
    address: int
    size: int
    inputs: list[_Input] = field(default_factory=list)


def read_link_map(path: Path) -> list[Piece]:
    """The pieces of every section that ships. They add up to the sections' sizes."""
    fix = "give the file that the linker wrote for -Wl,-Map=FILE, or on Apple's for -Wl,-map,FILE"
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror}", fix) from None
    if _LLD_HEAD.match(text):
        outputs = _lld(text.splitlines())
    elif text.startswith(_MACHO_HEAD):
        outputs = _macho(text)
    else:
        head = _GNU_HEAD.search(text)
        outputs = _gnu(text[head.end() :]) if head else []
    if not outputs:
        raise InputError(str(path), "is not a link map of lld, GNU ld, gold or Apple's ld", fix)
    return [p for output in outputs if not _NOT_SHIPPED.match(output.name) for p in _pieces(output)]


def _lld(lines: Iterable[str]) -> list[_Output]:
    outputs: list[_Output] = []
    for row in filter(None, map(_LLD_ROW.match, lines)):
        address, size = int(row[1], 16), int(row[2], 16)
        if not row[3]:
            outputs.append(_Output(row[4], address, size))
        elif outputs:
            file, _, name = row[4].rpartition(":(")
            if file != "<internal>":
                outputs[-1].inputs.append(_Input(address, size, file, _symbol(name[:-1])))
    return outputs


def _gnu(text: str) -> list[_Output]:
    outputs: list[_Output] = []
    for row in _GNU_ROW.finditer(text):
        address, size = int(row[3], 16), int(row[4], 16)
        if not row[1]:
            outputs.append(_Output(row[2], address, size))
        elif outputs and row[5] and not _made_by_linker(outputs[-1].name):
            outputs[-1].inputs.append(_Input(address, size, row[5], _symbol(row[2])))
    return outputs


def _macho(text: str) -> list[_Output]:
    head, _, rest = text.partition("\n# Symbols:")
    # The first file stands for the linker itself.
    files = {int(number): file for number, file in _MACHO_FILE.findall(head) if int(number)}
    rows = _MACHO_SECTION.findall(head)
    outputs = [_Output(name, int(address, 16), int(size, 16)) for address, size, name in rows]
    starts = [output.address for output in outputs]
    for address, size, number, symbol in _MACHO_SYMBOL.findall(rest) if outputs else ():
        output = outputs[bisect.bisect_right(starts, int(address, 16)) - 1]
        if int(number) in files and not _made_by_linker(output.name):
            output.inputs.append(
                _Input(int(address, 16), int(size, 16), files[int(number)], symbol)
            )
    return outputs


def _made_by_linker(section: str) -> bool:
    """Some linkers list their own tables as if they came from an object."""
    elf = (".dyn", ".eh_frame_hdr", ".gnu.", ".got", ".hash", ".note", ".plt", ".rel")
    return section.startswith((*elf, "__got", "__la_symbol_ptr", "__stub", "__unwind_info"))


def _pieces(output: _Output) -> Iterator[Piece]:
    # Merged sections are listed at their first size, so each ends where the next begins.
    end, rest = output.address + output.size, output.size
    for item in sorted(output.inputs, reverse=True):
        size = min(item.size, end - item.address)
        if size > 0 and item.address >= output.address:
            member = _MEMBER.fullmatch(item.file)
            archive, name = (member[1], member[2]) if member else ("", item.file)
            yield Piece(output.name, archive, name, item.symbol, size)
            end, rest = item.address, rest - size
    if rest:
        yield Piece(output.name, "", "", "", rest)


def _symbol(section: str) -> str:
    if mangled := re.search(r"\.(_Z\w+)", section):
        return mangled[1]
    plain = _C_SECTION.fullmatch(section)
    return plain[1] if plain and not _GROUPING.match(plain[1]) else ""
