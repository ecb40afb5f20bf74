"""Tells the formats apart, and takes the objects out of archives and folders."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ptmobile.binary import elf, macho
from ptmobile.binary.objects import Object, damaged
from ptmobile.errors import InputError

# By the names that rules/private/runtime/link.bzl knows them by.
FORMATS = {"elf": elf.FORMAT, "macho": macho.FORMAT}

_ARCHIVE = b"!<arch>\n"
_THIN_ARCHIVE = b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # bare, and in the wrapper that Apple's has
_GCC_BYTECODE = b"\0__gnu_lto_slim\0"  # the one symbol of an ELF object that holds no machine code


def is_compiled(head: bytes) -> bool:
    """Whether a file that starts so is meant for `read_objects`."""
    return is_object(head) or head.startswith((_ARCHIVE, _THIN_ARCHIVE, *_BITCODE))


def is_object(head: bytes) -> bool:
    """Whether it is one object, library or program, and not an archive of them."""
    return head.startswith((elf.MAGIC, macho.MAGIC, *macho.UNIVERSAL))


def open_object(name: str, data: bytes, file: str = "") -> Object:
    """The reader for the format of `data`. `file` is what messages call the file that holds it."""
    data = macho.arm64_part(data, file or name)
    if elf.MAGIC.startswith(data) or macho.MAGIC.startswith(data):
        raise damaged(file or name)
    if data.startswith(macho.MAGIC):
        return macho.MachObject(name, data, file)
    if not data.startswith(elf.MAGIC) or data[5:6] == b"\2":
        cause = f"{name} is not little-endian ELF or 64-bit Mach-O, so its calls cannot be read"
        fix = "compile it for Linux, Android, iOS or macOS, on x86-64 or ARM"
        raise InputError(file or name, cause, fix)
    return elf.ElfObject(name, data, file)


def read_objects(path: Path) -> Iterator[Object]:
    """The file itself, each member of an archive, or each file in a folder."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from read_objects(child)
        return
    file, data = str(path), macho.arm64_part(path.read_bytes(), str(path))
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
        yield open_object(name, content, file)


def _members(file: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    position, long_names = len(_ARCHIVE), b""
    while position < len(data):
        start = position + _MEMBER_HEADER_BYTES
        name, digits = data[position:start][:16].rstrip(), data[position:start][48:58].strip()
        if not digits.isdigit() or start + int(digits) > len(data):
            raise damaged(file)
        content = data[start : start + int(digits)]
        position = start + len(content) + len(content) % 2
        if name.startswith(b"#1/") and name[3:].isdigit():
            # BSD's form, which Apple's tools write, has the name at the start of the content.
            name, content = content[: int(name[3:])].rstrip(b"\0"), content[int(name[3:]) :]
        if name == b"//":
            long_names = content
        elif name not in (b"/", b"/SYM64/") and not name.startswith(b"__.SYMDEF"):
            if name.startswith(b"/") and name[1:].isdigit():
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            yield name.rstrip(b"/").decode(errors="replace"), content
