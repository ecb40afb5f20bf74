"""Reads an operator list in any of its forms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ptmobile.catalog.names import SCALAR_TYPES, nearest_names, quoted
from ptmobile.oplists.document import Node, parse_documents
from ptmobile.oplists.op_list import OperatorEntry, OpList, merge
from ptmobile.oplists.pasted import pasted_names
from ptmobile.oplists.text import checked_operator, read_text

_LIST_KEYS = (
    "include_all_operators",
    "include_all_non_op_selectives",
    "debug_info",
    "operators",
    "kernel_metadata",
    "et_kernel_metadata",
    "custom_classes",
    "build_features",
)
_FLAGS = ("is_root_operator", "is_used_for_training", "include_all_overloads")

# After any comments and document markers comes `key:`, `{"key":` or `{}`.
_DICT_FORM = re.compile(
    r"""(?: \s | [#%].* | ---(?!\S) )*+
        (?: \{ (?:\s|\#.*)*+ (?: \} | ["']?\w+["']?\s*:(?!:) )
          | ["']?\w+["']?[ \t]*:(?!\S) | (?:"""
    + "|".join(_LIST_KEYS)
    + r"):(?!:) )",
    re.VERBOSE,
)
# These reach C++ string literals and macros, so nothing in them may end one.
_KERNEL_TAG = re.compile(r"[ !#-\[\]-~]{1,256}")
_IDENTIFIER = re.compile(r"[\w.:]{1,256}", re.ASCII)


def read_op_list(path: Path, name: str | None = None) -> OpList:
    """Reads the list at `path`, which messages call `name`. Raises InputError."""
    return read_with_keys(path, name)[0]


def read_with_keys(path: Path, name: str | None = None) -> tuple[OpList, set[str]]:
    """The list, and which keys of the dict form it has."""
    file = name or str(path)
    text = read_text(path, file)
    if not _DICT_FORM.match(text):
        return _from_names(pasted_names(text, file)), set()
    sections = [
        (key.value, _read_section(key.value, value))
        for root in parse_documents(text, file)
        for key, value in root.pairs("the operator list", _LIST_KEYS)
    ]
    return merge(section for _, section in sections), {key for key, _ in sections}


def _from_names(names: Iterable[tuple[str, int]]) -> OpList:
    operators: dict[str, OperatorEntry] = {}
    for name, line in names:
        if name not in operators:
            operators[name] = OperatorEntry(
                is_root_operator=True,
                is_used_for_training=False,
                include_all_overloads="." not in name,
                line=line,
            )
    return OpList(operators=dict(sorted(operators.items())))


def _read_section(key: str, value: Node) -> OpList:
    match key:
        case "include_all_operators":
            return OpList(include_all_operators=value.boolean(key))
        case "include_all_non_op_selectives":
            return OpList(include_all_non_op_selectives=value.boolean(key))
        case "debug_info":
            return OpList(debug_info=_notes(value))
        case "operators":
            return merge(_operator(*pair) for pair in value.pairs(key))
        case "kernel_metadata":
            return merge(_kernel(*pair) for pair in value.pairs(key))
        case "custom_classes":
            return OpList(custom_classes=frozenset(_identifiers(value, key)))
        case "build_features":
            return OpList(build_features=frozenset(_identifiers(value, key)))
    if not value.is_empty:
        raise value.error(f"{key} selects ExecuTorch kernels, which are not built", "Remove it.")
    return OpList()


def _operator(key: Node, entry: Node) -> OpList:
    name = checked_operator(key.value, key.file, key.line)
    flags: dict[str, bool] = {}
    notes: list[str] = []
    for field, value in entry.pairs(f"the entry of {name}", (*_FLAGS, "name", "debug_info")):
        if field.value in _FLAGS:
            flags[field.value] = value.boolean(field.value) or flags.get(field.value, False)
        elif field.value == "debug_info":
            notes += _notes(value)
        elif value.text("name") != name:
            cause = f"the entry of {name} has the name {quoted(value.value)}"
            raise value.error(cause, "Remove `name`, or make the two the same.")
    # As in PyTorch, a flag that is left out is true.
    root, training, overloads = (flags.get(flag, True) for flag in _FLAGS)
    return OpList({name: OperatorEntry(root, training, overloads, tuple(notes), key.line)})


def _kernel(key: Node, dtypes: Node) -> OpList:
    if not _KERNEL_TAG.fullmatch(key.value):
        fix = "Use printable ASCII without double quotes or backslashes, such as add_stub."
        raise key.error(f"{quoted(key.value)} is not a kernel tag", fix)
    items = dtypes.items(f"the entry of kernel {key.value}")
    for item in items:
        if item.text("a dtype") not in SCALAR_TYPES:
            examples = nearest_names(item.value, SCALAR_TYPES) or ["Float", "Long"]
            fix = f"Use a name from c10::ScalarType, such as {' or '.join(examples)}."
            raise item.error(f"{quoted(item.value)} is not a dtype", fix)
    return OpList(kernel_dtypes={key.value: frozenset(item.value for item in items)})


def _identifiers(names: Node, what: str) -> Iterator[str]:
    for item in names.items(what):
        if not _IDENTIFIER.fullmatch(item.text(f"an item of {what}")):
            fix = "Use only letters, digits, underscores, dots and colons."
            raise item.error(f"{quoted(item.value)} in {what} is not a name", fix)
        yield item.value


def _notes(notes: Node) -> tuple[str, ...]:
    return tuple(item.text("an item of debug_info") for item in notes.items("debug_info"))
