"""What the other packages see of an object file, whatever its format is."""

from __future__ import annotations

import re
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ptmobile.errors import InputError


class Symbol(NamedTuple):
    name: str  # as the compiler mangles it, without any prefix that the format adds
    defined: bool
    weak: bool
    visible: bool
    thread_local: bool


class Section(NamedTuple):
    name: str
    size: int
    loaded: bool


class Format(NamedTuple):
    """How to write for the assembler and the linker of one format."""

    # What stands before every symbol's name.
    prefix: str
    # Assembly that makes `{symbol}` a weak, hidden name for `{target}`.
    alias: str
    # The linker's input that makes a library export these symbols and no other.
    exports_file: Callable[[Iterable[str]], str]


@dataclass(frozen=True)
class Object(ABC):
    """An object, a shared library or a program."""

    name: str
    data: bytes
    file: str = ""  # what messages call the file that holds it

    @property
    @abstractmethod
    def architecture(self) -> str | None:
        """A key of ARCHITECTURES, if it is for one of them."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """Those that take room in the file."""

    @abstractmethod
    def symbols(self) -> Iterator[Symbol]:
        """The global symbols. Those of a stripped library are its dynamic ones."""

    @abstractmethod
    def local_names(self) -> Iterator[str]:
        """The names of the symbols that other files cannot refer to."""

    @abstractmethod
    def needed(self) -> Iterator[str]:
        """The shared libraries that it asks the loader for."""

    @abstractmethod
    def _data_sections(self) -> Iterator[bytes]:
        """The content of each section that is loaded and is not code."""

    def strings(self) -> Iterator[str]:
        """The C strings in its data."""
        for content in self._data_sections():
            for text in re.findall(rb"[ -~]+\0?", content):
                if text.endswith(b"\0"):
                    yield text[:-1].decode()

    def _damaged(self) -> InputError:
        return damaged(self.file or self.name)

    def _bytes(self, offset: int, size: int) -> bytes:
        if offset + size > len(self.data):
            raise self._damaged()
        return self.data[offset : offset + size]

    def _unpack(self, layout: str, offset: int) -> tuple[int, ...]:
        return struct.unpack(layout, self._bytes(offset, struct.calcsize(layout)))

    def _text(self, table: bytes, start: int) -> str:
        if (end := table.find(0, start)) < 0:
            raise self._damaged()
        return table[start:end].decode(errors="replace")


def damaged(file: str) -> InputError:
    return InputError(file, "is a truncated or damaged object file or archive", "compile it again")
