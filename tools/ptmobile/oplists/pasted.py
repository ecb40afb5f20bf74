"""Reads a plain run of operator names: a YAML or JSON list, or printed Python output."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ptmobile.catalog.names import quoted
from ptmobile.errors import InputError
from ptmobile.oplists.text import checked_operator

MAX_TOKENS = 1_000_000

_TOKEN = re.compile(
    r"""
      (?P<skip>
          (?:\#|//).*
        | ^(?:>>>|In\ \[\d+\]:|%YAML).*   # a prompt's line, a directive
        | ^Out\[\d+\]: | ^---(?!\S) | [-*?](?!\S)
        | !!set | :\ null\b | (?:frozen)?set(?=\()   # a set, in YAML and in Python
        | [,;]+ | [^\S\n]+ )
    | (?P<newline>\n+)
    | (?P<open>[\[({]) | (?P<close>[\])}])
    | ['"`\u2018\u201c] (?P<quoted>[^'"`\u2019\u201d\n]*) ['"`\u2019\u201d]
    | (?P<bare>(?:(?!:\ null\b)[^\s,;\#\[\](){}])++)
    """,
    re.VERBOSE | re.MULTILINE,
)
_CLOSERS = {"[": "]", "(": ")", "{": "}"}
_WHOLE_LIST = "Paste the whole list, as `print(torch.jit.export_opnames(model))` prints it."


def pasted_names(text: str, file: str) -> Iterator[tuple[str, int]]:
    """Each name, with its line. Brackets must balance, so that a list cut short is refused."""
    line = 1
    opened: list[tuple[str, int]] = []
    is_blank = True
    for count, token in enumerate(_TOKEN.finditer(text)):
        if count > MAX_TOKENS:
            cause = f"is longer than the limit of {MAX_TOKENS:,} names and separators"
            raise InputError(file, cause, "Check that this is the right file.", line)
        kind = token.lastgroup
        if kind == "newline":
            line += len(token[0])
        elif kind == "open":
            opened.append((token[0], line))
            is_blank = False
        elif kind == "close":
            if not opened or _CLOSERS[opened.pop()[0]] != token[0]:
                raise InputError(file, f"{quoted(token[0])} closes nothing", _WHOLE_LIST, line)
        elif token[0] == "..." and not opened and text[token.start() - 1] == "\n":
            continue  # YAML's end of document.
        elif token[0] in ("...", "\u2026"):
            raise InputError(file, "the list is cut short by '...'", _WHOLE_LIST, line)
        elif token[0] == "name:":
            cause = "is a dependency graph, not an operator list"
            raise InputError(file, cause, "List plain names, such as `- aten::add.Tensor`.", line)
        elif kind in ("quoted", "bare"):
            is_blank = False
            yield checked_operator(token[kind].strip(), file, line), line
    if opened:
        bracket, line = opened[-1]
        raise InputError(file, f"{quoted(bracket)} is never closed", _WHOLE_LIST, line)
    if is_blank:
        raise InputError(file, "is empty", "List the operators, or write [] for none.")
