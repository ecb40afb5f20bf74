"""Collects the notices that PyTorch keeps in its sources' comments, and in no licence file."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ptmobile.errors import InputError

# Comments with only white space between them, since a credit often precedes its licence.
_COMMENTS = re.compile(r"(?:^[ \t]*(?:/\*.*?\*/|//[^\n]*)\s*?\n\s*?)+", re.M | re.S)
_NOTICE = re.compile(r"copyright|licen[cs]e", re.I)
# The many functions that only point to a notice elsewhere.
_POINTER = re.compile(r"see[\s*]+note[\s*]+\[", re.I)


def credits(sources: Mapping[str, str]) -> str:
    """`sources` has the text of each file, by its path."""
    parts = ["These parts of PyTorch hold code by others, under the notices below.\n"]
    for path, text in sorted(sources.items()):
        notices = [
            comment.strip("\n")
            for comment in _COMMENTS.findall(text)
            if _NOTICE.search(comment) and ("Copyright" in comment or not _POINTER.search(comment))
        ]
        if not notices:
            fix = "remove it from `credited` in third_party/pytorch/pytorch.BUILD"
            raise InputError(path, "has no comment about a copyright or a licence", fix)
        parts += [f"{'=' * 80}\n{path}\n{'=' * 80}\n", *(f"{notice}\n" for notice in notices)]
    return "\n".join(parts)
