"""Writes a command's result, whole or not at all."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path

from ptmobile.errors import InputError

EXIT_NO = 1
EXIT_UNPROVEN = 3


def add_output(parser: ArgumentParser, default: str = "standard output") -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help=f"default: {default}")


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def as_text(lines: Iterable[str]) -> str:
    """Names come from files, so none may move the cursor or start a line."""
    return "".join(f"{''.join(map(_printable, line))}\n" for line in lines)


def _printable(character: str) -> str:
    return character if character.isprintable() else repr(character)[1:-1]


def write(text: str, path: Path | None = None) -> None:
    if path is None or str(path) == "-":
        sys.stdout.write(text)
        return
    data = text.encode(errors="backslashreplace")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A device or a pipe must not be replaced.
        else:
            _replace(Path(os.path.realpath(path)), data)
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = f"cannot be written: {error.strerror}"
        raise InputError(str(path), cause, "give -o a file in a writable folder") from None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".pt-{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
