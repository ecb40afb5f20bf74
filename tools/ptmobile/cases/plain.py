"""Writes cases in the plain form, which runtime/testing/case_file.cc reads.

The file passes from one build action to the next and is never stored, so it has no version. It is
one value: a list with a tuple for each case. A value is a letter for its kind and then its content,
in which every integer and float takes 8 bytes and is little-endian.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

from ptmobile.cases.case import Case, Tensor


def write_plain(path: Path, cases: Iterable[Case]) -> None:
    """With no cases, a runner calls the model on its bundled inputs."""
    rows = [
        (c.origin, c.method, c.args, c.expected, c.rtol, c.atol, c.flat, c.bundled) for c in cases
    ]
    parts = list(_encode(rows))  # A value that cannot be written leaves no partial file.
    with path.open("wb") as file:
        file.writelines(parts)


def _encode(value: object) -> Iterator[bytes | memoryview]:
    match value:
        case None:
            yield b"N"
        case bool():
            yield b"T" if value else b"F"
        case int():
            yield struct.pack("<cq", b"i", value)
        case float():
            yield struct.pack("<cd", b"f", value)
        case complex():
            yield struct.pack("<cdd", b"c", value.real, value.imag)
        case str():
            yield b"s"
            yield from _sized(value.encode(errors="surrogatepass"))
        case Tensor():
            yield b"a"
            yield from _sized(value.dtype.encode())
            rank = len(value.shape)
            yield struct.pack(f"<{1 + 2 * rank}q", rank, *value.shape, *value.strides)
            yield from _sized(value.data)
        case list() | tuple():
            yield struct.pack("<cq", b"l" if isinstance(value, list) else b"t", len(value))
            for item in value:
                yield from _encode(item)
        case dict():
            yield struct.pack("<cq", b"d", len(value))
            for key, item in value.items():
                yield from _encode(key)
                yield from _encode(item)
        case _:
            raise TypeError(f"a case cannot hold a value of type {type(value).__name__}")


def _sized(data: bytes | memoryview) -> Iterator[bytes | memoryview]:
    yield struct.pack("<q", len(data))
    yield data
