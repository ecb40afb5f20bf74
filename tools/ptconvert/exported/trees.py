"""The nesting of a method's arguments and results, as tuples, lists and dicts.

The lite interpreter has no classes. So one whose fields have names, such as a dataclass or an
output class of Hugging Face, becomes a dict. Any other, and a named tuple, becomes a tuple.
"""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_LISTS = ("builtins.list", "collections.deque", "torch.fx.immutable_collections.immutable_list")


@dataclass(frozen=True)
class Tree:
    kind: type | None  # tuple, list or dict; None for a leaf.
    children: tuple[Tree, ...] = ()
    keys: tuple[str | int, ...] = ()

    def fill(self, leaves: Iterator[Any]) -> Any:
        """Gives the nested value that holds the next of `leaves`."""
        if self.kind is None:
            return next(leaves)
        items = [child.fill(leaves) for child in self.children]
        return dict(zip(self.keys, items, strict=True)) if self.kind is dict else self.kind(items)

    def leaves(self, value: Any) -> Iterator[Any]:
        """The reverse of `fill`."""
        if self.kind is None:
            yield value
        for key, child in zip(self.keys or itertools.count(), self.children, strict=False):
            yield from child.leaves(value[key])


def read_tree(text: str) -> Tree:
    """Reads what torch.utils._pytree.treespec_dumps wrote."""
    _protocol, spec = json.loads(text)
    return _tree(spec)


def _tree(spec: dict[str, Any]) -> Tree:
    if spec["type"] is None:
        return Tree(None)
    children = tuple(map(_tree, spec["children_spec"]))
    if spec["type"] in _LISTS:
        return Tree(list, children)
    keys = _keys(spec["context"])
    if isinstance(keys, list) and len(keys) == len(children):
        kinds = set(map(type, keys))
        if kinds <= {str} or kinds == {int}:
            return Tree(dict, children, tuple(keys))
    return Tree(tuple, children)


def _keys(context: Any) -> Any:
    if isinstance(context, str):
        with contextlib.suppress(ValueError):
            context = json.loads(context)
    match context:
        case {"dict_context": keys}:  # A defaultdict.
            return keys
        case [list(keys), list()]:  # A dataclass: the fields that are set, and those that are None.
            return keys
    return context
