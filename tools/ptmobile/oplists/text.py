"""Reads a text file however an editor or a shell saved it."""

from __future__ import annotations

import json
import re
from pathlib import Path

from ptmobile.catalog.names import is_operator_name, quoted
from ptmobile.errors import InputError
from ptmobile.models import Kind, kind_of_start, not_a_model

MAX_BYTES = 16 << 20

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# What joining files, or copying from a web page, leaves behind unseen. Names are ASCII, so a byte
# that does not decode is in a comment, or is a quote or a space of some code page.
_INVISIBLE = {0xFEFF: None, 0x200B: None, 0xA0: " ", 0xFFFD: " "}
# A Markdown fence, or a comment line in JSON.
_NOT_CONTENT = re.compile(r"^(?:```\w*[ \t]*|[ \t]*//(?: .*)?)$", re.MULTILINE)
_SAVE_AS_TEXT = "Save it as UTF-8 text."


def read_text(path: Path, file: str) -> str:
    """The file's text, with LF line ends and without the debris of copying and pasting."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
        raise InputError(file, cause, "Give the path of a readable file.") from None
    kind = kind_of_start(data)
    if kind in (Kind.ZIP, Kind.FLATBUFFER):
        raise InputError(file, "is a model or an archive, not text", "Name a model in `models`.")
    if len(data) > MAX_BYTES:
        cause = f"is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise InputError(file, cause, "Check that this is the right file, or split it.")
    if kind is Kind.LFS_POINTER:
        raise not_a_model(kind, file)
    text = data.decode(json.detect_encoding(data), "replace")
    text = text.translate(_INVISIBLE).removesuffix("\x1a")
    text = re.sub(r"\r+\n?", _line_ends, text)
    text = _NOT_CONTENT.sub("", text)
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(file, f"holds the control character {control[0]!r}", _SAVE_AS_TEXT, line)
    return text


def _line_ends(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def checked_operator(text: str, file: str, line: int) -> str:
    """The text itself if it has the form of an operator name."""
    if is_operator_name(text):
        return text
    dotted = text.removeprefix("torch.ops.").removesuffix(".default")
    guesses = (re.sub(r"[.:]+", "::", dotted, count=1), f"aten::{text}")
    example = next(filter(is_operator_name, guesses), "aten::add.Tensor")
    fix = f"Write namespace::name or namespace::name.overload, such as {example}."
    raise InputError(file, f"{quoted(text)} is not an operator name", fix, line)
