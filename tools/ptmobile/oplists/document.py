"""YAML and JSON as a bounded tree that keeps line numbers and repeated keys."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ptmobile.catalog.names import nearest_names, quoted
from ptmobile.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 1_000_000

_TAGS = {f"tag:yaml.org,2002:{tag}" for tag in ("map", "seq", "set", "str", "python/tuple")}
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_JSON_ESCAPE = re.compile(r"\\(?:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|.)", re.IGNORECASE)


@dataclass(slots=True)
class Node:
    """A value and where it is. A mapping's children are its keys and values in turn."""

    kind: Literal["text", "list", "mapping"]
    file: str
    line: int
    value: str = ""
    is_plain: bool = False
    children: list[Node] = field(default_factory=list)
    size: int = 1  # with aliases expanded
    depth: int = 0

    def error(self, cause: str, fix: str) -> InputError:
        return InputError(self.file, cause, fix, self.line)

    @property
    def is_null(self) -> bool:
        return self.is_plain and self.value in _NULLS

    @property
    def is_empty(self) -> bool:
        """PyTorch's tools write an empty mapping as nothing, `[]` or `{}`."""
        return self.is_null if self.kind == "text" else not self.children

    def text(self, what: str) -> str:
        if self.kind != "text" or self.is_null:
            raise self._wrong_type(what, "text")
        return self.value

    def boolean(self, what: str) -> bool:
        if not self.is_plain or self.value.lower() not in _BOOLEANS:
            raise self._wrong_type(what, "true or false, without quotes")
        return _BOOLEANS[self.value.lower()]

    def items(self, what: str) -> list[Node]:
        """The items of a list, or of a set: a mapping with no values."""
        if self.kind == "list" or self.is_empty:
            return self.children
        if self.kind == "mapping" and all(value.is_null for value in self.children[1::2]):
            return self.children[::2]
        raise self._wrong_type(what, "a list")

    def pairs(self, what: str, keys: Collection[str] | None = None) -> list[tuple[Node, Node]]:
        """The entries of a mapping, repeats included; with `keys`, no other key is allowed."""
        if self.kind != "mapping" and not self.is_empty:
            raise self._wrong_type(what, "a mapping")
        own: list[tuple[Node, Node]] = []
        inherited: list[Node] = []
        for key, value in zip(self.children[::2], self.children[1::2], strict=True):
            name = key.text(f"a key of {what}")
            if name == "<<" and key.is_plain:
                inherited += value.children if value.kind == "list" else [value]
            elif keys is None or name in keys:
                own.append((key, value))
            else:
                guess = "".join(f"Did you mean {near}? " for near in nearest_names(name, keys)[:1])
                fix = f"{guess}The keys are: {', '.join(sorted(keys))}."
                raise key.error(f"unknown key {quoted(name)} in {what}", fix)
        seen = {key.value for key, _ in own}
        for base in inherited:
            added = [pair for pair in base.pairs(what, keys) if pair[0].value not in seen]
            seen.update(key.value for key, _ in added)
            own += added
        return own

    def _wrong_type(self, what: str, expected: str) -> InputError:
        found = quoted(self.value) if self.kind == "text" else f"a {self.kind}"
        cause = f"{what} is {'empty' if self.is_null else found}"
        return self.error(cause, f"Make it {expected}.")


def parse_documents(text: str, file: str) -> list[Node]:
    """The root of each document in the text."""
    import yaml

    if text.lstrip().startswith(("{", "[")):
        # JSON allows two things that YAML does not: tabs, and escaped surrogate pairs.
        text = _JSON_ESCAPE.sub(_join_surrogates, text.replace("\t", " "))
    # PyYAML refuses some tabs that mean nothing: before a comment, and at the end of a line.
    text = re.sub(r"(?m)^ *\t[ \t]*(?=#)|(?<![ \t])[ \t]+$", "", text)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        return list(_compose(yaml.parse(text, Loader=loader), file))
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InputError(
            file,
            f"is not valid YAML or JSON: {problem}",
            "Check the brackets, quotes and indentation there; YAML indents with spaces, not tabs.",
            mark.line + 1 if mark else None,
        ) from None


def _join_surrogates(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"')) if len(escape[0]) > 2 else escape[0]


def _compose(events: Iterable[Any], file: str) -> Iterator[Node]:
    """Builds the tree from PyYAML's events.

    PyYAML's own composer overflows the C stack on deep nesting, sets no limit on what aliases
    expand to, and refuses the repeated anchors of two files that were joined.
    """
    import yaml

    anchors: dict[str, Node] = {}
    unfinished: list[tuple[Node, str | None]] = []
    values = 0
    for event in events:
        line = event.start_mark.line + 1
        anchor = None
        if (tag := getattr(event, "tag", None)) and tag not in _TAGS:
            raise InputError(file, f"has the YAML tag {quoted(tag)}", "Remove the tag.", line)
        if isinstance(event, yaml.CollectionStartEvent):
            is_list = isinstance(event, yaml.SequenceStartEvent)
            unfinished.append((Node("list" if is_list else "mapping", file, line), event.anchor))
            _check_limits(unfinished[-1][0], len(unfinished), values)
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            node, anchor = unfinished.pop()
            values += 1
        elif isinstance(event, yaml.ScalarEvent):
            node = Node("text", file, line, event.value, is_plain=event.implicit[0])
            node.size += len(event.value) // 64
            anchor = event.anchor
            values += node.size
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                cause = f"the alias {quoted(str(event.anchor))} names no earlier, complete value"
                raise InputError(file, cause, "Write the value out.", line)
            node = anchors[event.anchor]
            values += node.size
        else:
            continue
        _check_limits(node, len(unfinished) + node.depth, values)
        if anchor:
            anchors[anchor] = node
        if unfinished:
            parent = unfinished[-1][0]
            parent.children.append(node)
            parent.size += node.size
            parent.depth = max(parent.depth, node.depth + 1)
        else:
            yield node


def _check_limits(node: Node, depth: int, values: int) -> None:
    fix = "Check that this is the right file."
    if depth > MAX_DEPTH:
        raise node.error(f"nests deeper than the limit of {MAX_DEPTH} levels", fix)
    if values > MAX_VALUES:
        raise node.error(f"expands to more than the limit of {MAX_VALUES:,} values", fix)


def dump_document(value: object) -> str:
    """Block-style ASCII YAML in the order given, the same with or without libyaml."""
    import yaml

    class Dumper(yaml.SafeDumper):
        """Keeps each text on one line, where no part of it can pass for a comment."""

    def represent_text(dumper: Dumper, text: str) -> yaml.ScalarNode:
        # A file's name need not be UTF-8, and no YAML reader takes the surrogates that it then has.
        text = text.encode(errors="backslashreplace").decode()
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, '"' if "\n" in text else None)

    Dumper.add_representer(str, represent_text)
    return yaml.dump(value, Dumper=Dumper, sort_keys=False, width=1 << 30)
