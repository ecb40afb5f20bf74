"""Turns the updates of a functional graph back into writes.

Such a graph computes a whole new value for each buffer that it changes. For one row of a cache:

    layer = select(cache, 0, 3)
    changed = index_put(layer, [position], row)
    new_cache = select_scatter(cache, changed, 0, 3)

Here `index_put_` can write to the cache itself, and the last call then has nothing to do. That is
exact only if nothing reads the old contents after the write. So we follow where each value would
lie in the buffer, and how many writes it has seen. If a value is read after a write that it has not
seen, that buffer is updated the slow way, with one copy at the end.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import torch

from ptconvert.exported.layout import READS_STRIDES
from ptconvert.exported.program import (
    SAME,
    Memory,
    Node,
    Program,
    Value,
    is_view,
    reads,
    schema_of,
    values_in,
)

# Each gives a copy of `self` in which this view holds `src`.
_SCATTERS = {
    "aten::diagonal_scatter": "aten::diagonal",
    "aten::select_scatter": "aten::select.int",
    "aten::slice_scatter": "aten::slice.Tensor",
}
_RESHAPES = ("aten::view", "aten::_unsafe_view", "aten::unsqueeze", "aten::squeeze.dims")
# Views that never copy, and never show one element twice.
_WRITABLE_VIEWS = (SAME, "aten::permute", *_RESHAPES, *_SCATTERS.values())
_END = 2**63 - 1

_Path = tuple[tuple[Any, ...], ...]  # The views that lead from a buffer to a part of it.


@dataclass(eq=False)
class _Buffer:
    writes: list[_Path] = field(default_factory=list)
    in_place: list[Node] = field(default_factory=list)
    needless: list[Node] = field(default_factory=list)
    exact: bool = True


@dataclass(frozen=True)
class _Place:
    buffer: _Buffer
    path: _Path | None  # None if it cannot be written through.
    writes_seen: int

    @property
    def current(self) -> bool:
        return self.writes_seen == len(self.buffer.writes)


def write_updates(program: Program, overlapping: set[Value]) -> None:
    """Makes the graph itself apply its updates. `overlapping` share memory with other tensors."""
    if not program.updates:
        return
    body = program.body
    buffers = {target: _Buffer(exact=target not in overlapping) for target in program.updates}
    places = _follow(program, buffers)
    for value in values_in([*body.results, *program.updates.values()]):
        if value in places and not places[value].current:
            places[value].buffer.exact = False
    for target, new in program.updates.items():
        if new not in places or (places[new].buffer, places[new].path) != (buffers[target], ()):
            buffers[target].exact = False

    exact = [buffer for buffer in buffers.values() if buffer.exact]
    for node in (node for buffer in exact for node in buffer.needless):
        node.become(SAME, self=node.first)
    in_place = {node for buffer in exact for node in buffer.in_place}
    body.nodes = [
        new for node in body.nodes for new in (_write(node, places) if node in in_place else [node])
    ]

    # What leaves the graph, or is copied last, must not be a view of something that changes.
    memory = Memory(body)

    def apart(value: Any) -> Any:
        if isinstance(value, Value) and memory.owner(value) in buffers:
            return _copy(value, body.nodes)
        return value

    body.results = [apart(result) for result in body.results]
    late = {old: apart(new) for old, new in program.updates.items() if not buffers[old].exact}
    body.nodes += [Node("aten::copy_", {"self": t, "src": v}, [t.like()]) for t, v in late.items()]
    program.updates = {}


def _follow(program: Program, buffers: dict[Value, _Buffer]) -> dict[Value, _Place]:
    """Plays the graph as if every step towards a new value wrote in place."""
    steps = _steps(program)
    places = {target: _Place(buffer, (), 0) for target, buffer in buffers.items()}
    for node in program.body.nodes:
        place = places.get(node.first) if isinstance(node.first, Value) else None
        # A part of the buffer has other strides than the new tensor that it stands in for.
        if place and place.writes_seen and node.op.startswith(READS_STRIDES):
            place.buffer.exact = False
        if place and node not in steps and node.op in ("aten::view", "aten::_unsafe_view"):
            node.become("aten::reshape", self=node.first, shape=node.args["size"])
        if place and is_view(node) and node.op in _WRITABLE_VIEWS:
            path = None if place.path is None else _extended(place.path, node.op, node)
            places[node.outputs[0]] = _Place(place.buffer, path, place.writes_seen)
            continue
        if node.op == "aten::sym_size.int":
            continue
        if place and node in steps and _is_already_there(node, place, places):
            place.buffer.needless.append(node)
            places[node.outputs[0]] = _Place(place.buffer, place.path, len(place.buffer.writes))
            continue
        for value in reads(node):
            if value in places and not places[value].current:
                places[value].buffer.exact = False
        if place and is_view(node):
            unwritable = _Place(place.buffer, None, place.writes_seen)
            places.update(dict.fromkeys(values_in(node.outputs), unwritable))
        elif place and place.path is not None and node in steps:
            view = _SCATTERS.get(node.op)
            place.buffer.writes.append(_extended(place.path, view, node) if view else place.path)
            place.buffer.in_place.append(node)
            places[node.outputs[0]] = _Place(place.buffer, place.path, len(place.buffer.writes))
    return places


def _steps(program: Program) -> set[Node]:
    """Finds the nodes through which the old value of a buffer becomes the new one."""
    wanted = set(program.updates.values())
    steps = set()
    for node in reversed(program.body.nodes):
        if len(node.outputs) != 1 or wanted.isdisjoint(values_in(node.outputs)):
            continue
        if node.op in _SCATTERS:
            wanted.add(node.args["src"])
        if node.op in _WRITABLE_VIEWS or node.op in _SCATTERS or _can_work_in_place(node):
            wanted.add(node.first)
            steps.add(node)
    return steps


def _in_place_name(op: str) -> str:
    name, dot, overload = op.partition(".")
    return f"{name}_{dot}{overload}"


def _can_work_in_place(node: Node) -> bool:
    schema, old, new = schema_of(_in_place_name(node.op)), node.first, node.outputs[0]
    if not (schema and isinstance(old, Value) and isinstance(new, Value)) or is_view(node):
        return False
    takes_the_same = node.args.keys() <= {argument.name for argument in schema.arguments}
    return takes_the_same and (old.dtype, old.sizes) == (new.dtype, new.sizes)


def _extended(path: _Path, view: str, node: Node) -> _Path:
    """Adds a view, with the arguments that `node` has. A view that undoes the last cancels it."""
    args, sizes = node.args, node.first.sizes
    step: tuple[Any, ...]
    if view == "aten::slice.Tensor":
        end = _END if args.get("end") is None else args["end"]
        dim = args.get("dim", 0) % len(sizes)
        step = (view, dim, args.get("start") or 0, end, args.get("step", 1))
        return path if step[2:] == (0, _END, 1) else (*path, step)
    if view == "aten::select.int":
        return (*path, (view, args["dim"] % len(sizes), args["index"]))
    if view == "aten::diagonal":
        return (*path, (view, args.get("offset", 0), args.get("dim1", 0), args.get("dim2", 1)))
    if view in _RESHAPES:
        if path and path[-1][0] == "reshape":
            path, sizes = path[:-1], path[-1][1]
        new_sizes = node.outputs[0].sizes
        return path if new_sizes == sizes else (*path, ("reshape", sizes, new_sizes))
    if view == "aten::permute":
        order = unchanged = list(range(len(sizes)))
        if path and path[-1][0] == view:
            path, order = path[:-1], path[-1][1]
        order = [order[dim] for dim in args["dims"]]
        return path if order == unchanged else (*path, (view, order))
    return path


def _is_already_there(node: Node, place: _Place, places: dict[Value, _Place]) -> bool:
    """Tells whether a scatter puts a part back where it lies, and all else is as it was."""
    if node.op not in _SCATTERS or place.path is None:
        return False
    part = _extended(place.path, _SCATTERS[node.op], node)
    unseen = place.buffer.writes[place.writes_seen :]
    return places.get(node.args["src"]) == _Place(
        place.buffer, part, len(place.buffer.writes)
    ) and all(path[: len(part)] == part for path in unseen)


def _write(node: Node, places: dict[Value, _Place]) -> list[Node]:
    nodes: list[Node] = []
    target = node.first

    def apart(arg: Any) -> Any:  # A kernel may not read the memory that it writes.
        if isinstance(arg, list):
            return [apart(item) for item in arg]
        if isinstance(arg, Value) and arg in places and places[arg].buffer is places[target].buffer:
            return _copy(arg, nodes)
        return arg

    others = {name: apart(arg) for name, arg in list(node.args.items())[1:]}
    if node.op in _SCATTERS:
        source = others.pop("src")
        part = Value(torch.Tensor, target.dtype, source.sizes)
        nodes.append(Node(_SCATTERS[node.op], {"self": target, **others}, [part], node.module))
        nodes.append(Node("aten::copy_", {"self": part, "src": source}, [part.like()], node.module))
        node.become(SAME, self=target)
    else:
        node.op = _in_place_name(node.op)
        node.args.update(others)
    return [*nodes, node]


def _copy(value: Value, nodes: list[Node]) -> Value:
    copy = value.like()
    nodes.append(Node("aten::clone", {"self": value}, [copy]))
    return copy
