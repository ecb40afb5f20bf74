"""Reads a text file however an editor or a shell saved it."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from ptmobile.catalog.names import is_operator_name, quoted
from ptmobile.errors import InputError

MAX_BYTES = 16 << 20

# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# What joining files, or copying from a web page, leaves behind unseen.
_INVISIBLE = {0xFEFF: None, 0x200B: None, 0xA0: " "}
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
    if data.startswith(b"PK\3\4") or data[4:8] == b"PTMF":
        raise InputError(file, "is a model or an archive, not text", "Name a model in `models`.")
    if len(data) > MAX_BYTES:
        cause = f"is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise InputError(file, cause, "Check that this is the right file, or split it.")
    if data.startswith(b"version https://git-lfs"):
        cause = "is a Git LFS pointer, not the file itself"
        raise InputError(file, cause, "Run `git lfs install && git lfs pull`.")
    text = _decode(data, file).translate(_INVISIBLE).removesuffix("\x1a")
    text = re.sub(r"\r+\n?", _line_ends, text)
    text = _NOT_CONTENT.sub("", text)
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(file, f"holds the control character {control[0]!r}", _SAVE_AS_TEXT, line)
    return text


def _line_ends(match: re.Match[str]) -> str:
    return "\n" if match[0].endswith("\n") else "\n" * len(match[0])


def _decode(data: bytes, file: str) -> str:
    wide = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    if wide is None and b"\0" in data[:2]:
        wide = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return data.decode(wide or "utf-8")
    except UnicodeDecodeError:
        if wide:
            raise InputError(file, f"is not valid {wide.upper()} text", _SAVE_AS_TEXT) from None
        # Names are ASCII, so a wrong guess at the code page can touch only comments and notes.
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def checked_operator(text: str, file: str, line: int) -> str:
    """The text itself if it has the form of an operator name."""
    if is_operator_name(text):
        return text
    dotted = text.removeprefix("torch.ops.").removesuffix(".default")
    guesses = (re.sub(r"[.:]+", "::", dotted, count=1), f"aten::{text}")
    example = next(filter(is_operator_name, guesses), "aten::add.Tensor")
    fix = f"Write namespace::name or namespace::name.overload, such as {example}."
    raise InputError(file, f"{quoted(text)} is not an operator name", fix, line)
