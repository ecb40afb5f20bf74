"""Parses the pickles that TorchScript writes into inert values. Nothing is imported or called.

The standard unpickler will not do, even with `find_class` replaced: it has no limit on time,
memory or nesting, and TorchScript's strings need not be UTF-8.
"""

from __future__ import annotations

import pickle
import struct
from collections.abc import Callable
from dataclasses import dataclass

from ptmobile.models.refusals import MAX_CONTAINERS, MAX_DEPTH, MAX_STEPS, damaged, over_limit


@dataclass(frozen=True, slots=True)
class Global:
    """A reference to a class or function, as `module.name`."""

    name: str


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A container, or a call that is never made.

    The items of a "dict" are its keys and values in turn; of a "call", the callee and its tuple
    of arguments; of an "object", its class, an empty tuple and its state; of a "storage", the
    tuple that identifies it. "members" are the items that one instruction adds to a list or a dict.
    """

    kind: str
    items: list[object]
    depth: int = 1


_NUMBERS = {
    pickle.BININT1[0]: struct.Struct("<B"),
    pickle.BININT2[0]: struct.Struct("<H"),
    pickle.BININT[0]: struct.Struct("<i"),
    pickle.BINFLOAT[0]: struct.Struct(">d"),
}
_GETS = {pickle.BINGET[0]: struct.Struct("<B"), pickle.LONG_BINGET[0]: struct.Struct("<I")}
_PUTS = {pickle.BINPUT[0]: struct.Struct("<B"), pickle.LONG_BINPUT[0]: struct.Struct("<I")}
_STRINGS = {pickle.BINUNICODE[0]: struct.Struct("<I"), pickle.BINUNICODE8[0]: struct.Struct("<Q")}
_CONSTANTS = {pickle.NONE[0]: None, pickle.NEWTRUE[0]: True, pickle.NEWFALSE[0]: False}
# The kind of node that an instruction makes, and how many values it takes; None: up to the mark.
_MAKERS = {
    pickle.EMPTY_TUPLE[0]: ("tuple", 0),
    pickle.TUPLE1[0]: ("tuple", 1),
    pickle.TUPLE2[0]: ("tuple", 2),
    pickle.TUPLE3[0]: ("tuple", 3),
    pickle.TUPLE[0]: ("tuple", None),
    pickle.EMPTY_LIST[0]: ("list", 0),
    pickle.LIST[0]: ("list", None),
    pickle.EMPTY_DICT[0]: ("dict", 0),
    pickle.DICT[0]: ("dict", None),
    pickle.REDUCE[0]: ("call", 2),
    pickle.NEWOBJ[0]: ("object", 2),
    pickle.BINPERSID[0]: ("storage", 1),
}
# Likewise for the instructions that add to the node below those values.
_FILLERS = {
    pickle.APPEND[0]: ("list", 1),
    pickle.APPENDS[0]: ("list", None),
    pickle.SETITEM[0]: ("dict", 2),
    pickle.SETITEMS[0]: ("dict", None),
    pickle.BUILD[0]: ("object", 1),
}


def parse_pickle(data: bytes, record: str, visit: Callable[[Global | Node], None]) -> object:
    """Gives the pickle's value, and shows `visit` each global, call, storage, object and member.

    Values may be shared or cyclic, so callers look at them only to a fixed depth.
    """
    try:
        return _Parser(data, record, visit).run()
    except (IndexError, ValueError, struct.error):
        raise damaged(f"{record} is not a well-formed pickle") from None


class _Parser:
    def __init__(self, data: bytes, record: str, visit: Callable[[Global | Node], None]) -> None:
        self._data = data
        self._record = record
        self._visit = visit
        self._stack: list[object] = []
        self._marks: list[int] = []
        self._containers = 0

    def run(self) -> object:
        data, stack = self._data, self._stack
        memo: list[object] = []
        at = 0
        for _ in range(MAX_STEPS):
            code = data[at]
            at += 1
            if layout := _NUMBERS.get(code):
                stack.append(layout.unpack_from(data, at)[0])
                at += layout.size
            elif layout := _GETS.get(code):
                stack.append(memo[layout.unpack_from(data, at)[0]])
                at += layout.size
            elif layout := _PUTS.get(code):
                # Writers number the memo in order. A leap would have the runtime allocate the gap.
                (index,) = layout.unpack_from(data, at)
                if index > len(memo):
                    raise damaged(f"{self._record} skips to memo entry {index}")
                memo[index : index + 1] = [stack[-1]]
                at += layout.size
            elif layout := _STRINGS.get(code):
                start = at + layout.size
                at = min(start + layout.unpack_from(data, at)[0], len(data))
                stack.append(data[start:at].decode(errors="replace"))
            elif code in _MAKERS:
                self._make(*_MAKERS[code])
            elif code in _FILLERS:
                self._fill(*_FILLERS[code])
            elif code in _CONSTANTS:
                stack.append(_CONSTANTS[code])
            elif code == pickle.MARK[0]:
                self._marks.append(len(stack))
                self._check_depth(len(self._marks))
            elif code == pickle.GLOBAL[0]:
                end = data.index(b"\n", data.index(b"\n", at) + 1, at + 4096)
                reference = Global(data[at:end].decode(errors="replace").replace("\n", "."))
                self._count_container()
                self._visit(reference)
                stack.append(reference)
                at = end + 1
            elif code == pickle.LONG1[0]:
                start, at = at + 1, at + 1 + data[at]
                stack.append(int.from_bytes(data[start:at], "little", signed=True))
            elif code == pickle.PROTO[0]:
                at += 1
            elif code == pickle.STOP[0]:
                (value,) = stack
                return value
            else:
                raise damaged(f"{self._record} has the unknown pickle instruction {code:#04x}")
        raise over_limit(self._record, f"{MAX_STEPS:,} pickle instructions")

    def _make(self, kind: str, count: int | None) -> None:
        self._count_container()
        node = Node(kind, self._take(count))
        self._deepen(node, node.items)
        if kind in ("call", "storage"):
            self._visit(node)
        self._stack.append(node)

    def _fill(self, kind: str, count: int | None) -> None:
        items = self._take(count)
        node = self._stack[-1]
        if not isinstance(node, Node) or node.kind != kind:
            raise ValueError(kind)
        self._deepen(node, items)
        if kind != "list":  # No fact lies in a list's items that `visit` does not see.
            node.items += items
        self._visit(node if kind == "object" else Node("members", items))

    def _take(self, count: int | None) -> list[object]:
        start = self._marks.pop() if count is None else len(self._stack) - count
        if not 0 <= start <= len(self._stack):
            raise IndexError(start)
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _deepen(self, node: Node, items: list[object]) -> None:
        for item in items:
            if isinstance(item, Node) and item.depth >= node.depth:
                node.depth = item.depth + 1
                self._check_depth(node.depth)

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise over_limit(f"the nesting in {self._record}", f"{MAX_DEPTH:,} levels")

    def _count_container(self) -> None:
        self._containers += 1
        if self._containers > MAX_CONTAINERS:
            raise over_limit(self._record, f"{MAX_CONTAINERS:,} containers")
