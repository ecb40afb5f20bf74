"""Finds the values whose memory can change, across all the methods of a model.

Each value has sources: the values that it may be, be a view of, contain, or be taken from. A write
to a value therefore reaches all its sources. So does handing it to the caller or storing it in a
list or an attribute, since we do not follow it from there. What is never reached is safe to turn
into a constant. The order of the nodes plays no part, and the time is linear.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import torch

from ptconvert.attributes import ANY_MEMORY, Attribute, holds, memory_of, path_of
from ptconvert.graph import all_nodes, is_constant, kinds

_UNKNOWN_KINDS = ("ClassType", "InterfaceType", "AnyType", "FutureType", "AwaitType")
_TENSOR_KINDS = ("TensorType", *_UNKNOWN_KINDS)
_CONTAINER_KINDS = ("ListType", "DictType", *_UNKNOWN_KINDS)


# Nodes that only build, take apart or describe values. Most have no schema.
_STRUCTURAL = kinds(
    "prim",
    """Constant CreateObject DictConstruct EnumName EnumValue GetAttr ListConstruct ListUnpack
    TupleConstruct TupleIndex TupleSlice TupleUnpack Uninitialized isinstance tolist
    unchecked_cast""",
)
# An operator that is made of others may return its argument, whatever its schema says: dropout
# does in eval mode. These are the ones that take weights and are known never to.
_ALWAYS_NEW = kinds(
    "aten",
    """_convolution _convolution_mode batch_norm bilinear conv1d conv2d conv3d conv_transpose1d
    conv_transpose2d conv_transpose3d embedding_bag group_norm gru gru_cell instance_norm layer_norm
    linear lstm lstm_cell matmul prelu rms_norm rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell
    scaled_dot_product_attention""",
)
# These have kernels of their own, and return a view that their schema does not mention.
_HIDDEN_VIEWS = kinds(
    "aten", "_unsafe_view dequantize lift unsafe_split unsafe_split_with_sizes _to_dense"
)
# These update their running statistics unless the named argument is False.
_HIDDEN_WRITES = {
    "aten::_batch_norm_impl_index": "training",
    "aten::batch_norm": "training",
    "aten::batch_norm_update_stats": None,
    "aten::instance_norm": "use_input_stats",
    "aten::native_batch_norm": "training",
}


@dataclass(frozen=True)
class _Operator:
    """What a schema says or hides, by the position of each argument."""

    written: tuple[int, ...]
    stored: tuple[int, ...]
    sources: tuple[int, ...] | None  # None stands for all of them.


@functools.cache
def _operator(text: str) -> _Operator | None:
    if text == "(no schema)":
        return None
    schema = torch._C.parse_schema(text)
    notes = [argument.alias_info for argument in schema.arguments]
    written = tuple(i for i, note in enumerate(notes) if note and note.is_write)
    keeps_arguments = schema.name in ("aten::set_", "aten::set_data") or any(
        holds(schema.arguments[i].type, _CONTAINER_KINDS) for i in written
    )
    stored = tuple(i for i in range(len(notes)) if keeps_arguments and i not in written)
    annotated = tuple(i for i, note in enumerate(notes) if note)
    name = f"{schema.name}.{schema.overload_name}".removesuffix(".")
    if schema.name == "aten::type_as":
        return _Operator(written, stored, (0,))
    if schema.name in _HIDDEN_VIEWS or not torch._C._dispatch_has_kernel(name):
        return _Operator(written, stored, None)
    composite = torch._C._dispatch_has_kernel_for_dispatch_key(name, "CompositeImplicitAutograd")
    trusted = annotated or not composite or schema.name in _ALWAYS_NEW
    return _Operator(written, stored, annotated if trusted else None)


def _updated_statistics(node: torch.Node) -> list[torch.Value]:
    if node.kind() not in _HIDDEN_WRITES:
        return []
    switch = _HIDDEN_WRITES[node.kind()]
    if switch and node.namedInput(switch).toIValue() is False:
        return []
    return [node.namedInput("running_mean"), node.namedInput("running_var")]


def is_pure(node: torch.Node) -> bool:
    """Tells whether a node does nothing but compute its outputs, with no random numbers."""
    kind = node.kind()
    if kind in _STRUCTURAL:
        return True
    if not node.outputsSize() or not kind.startswith(("aten::", "prim::")) or kind == "aten::wait":
        return False
    operator = _operator(node.schema())
    if operator is None or operator.written or _updated_statistics(node):
        return False
    return not node.isNondeterministic()


class Effects:
    """What the given methods, and their callers, can change."""

    def __init__(self, graphs: Iterable[torch.Graph], attributes: Mapping[str, Attribute]) -> None:
        self._sources: dict[torch.Value, list[torch.Value]] = defaultdict(list)
        self._written: list[torch.Value] = []
        self._let_go: list[torch.Value] = []
        self._attributes = attributes
        self.read_paths: set[str] = set()
        self._set_paths: set[str] = set()
        for graph in graphs:
            self._let_go += graph.outputs()
            for node in all_nodes(graph):
                self._visit(node)
        written = self._reach(self._written)
        self._changing = written | self._reach(self._let_go)
        self._written_memory = self._memory(written)
        self._changing_memory = self._memory(self._changing)

    def can_change(self, value: torch.Value) -> bool:
        """Tells whether a value's content can differ from what it was when it was made."""
        kind = value.type().kind()
        if kind == "TensorType" and is_constant(value):
            return _overlap(set(memory_of(value.toIValue())), self._changing_memory)
        return kind != "NoneType" and value in self._changing and not value.node().mustBeNone()

    def is_state(self, path: str) -> bool:
        """Tells whether an attribute can differ between two reads."""
        memory = self._attributes[path].memory
        return path in self._set_paths or _overlap(memory, self._changing_memory)

    def is_handed_out(self, constant: torch.Value) -> bool:
        """Tells whether the caller can get hold of a constant that the model never writes."""
        memory = set(memory_of(constant.toIValue()))
        return constant in self._changing and not _overlap(memory, self._written_memory)

    def _visit(self, node: torch.Node) -> None:
        kind = node.kind()
        if kind == "prim::Constant":
            return
        inputs, outputs = list(node.inputs()), list(node.outputs())
        if kind == "prim::SetAttr":
            self._let_go.append(inputs[1])
            if path := path_of(node):
                self._set_paths.add(path)
            else:
                self._written.append(inputs[0])
        elif path := path_of(node):
            self.read_paths.add(path)
        elif kind == "prim::If":
            for block in node.blocks():
                self._pair(outputs, block.outputs())
        elif kind == "prim::Loop":
            (body,) = node.blocks()
            carried = list(body.inputs())[1:]
            self._pair(carried, inputs[2:])
            self._pair(carried, list(body.outputs())[1:])
            self._pair(outputs, carried)
        elif kind in _STRUCTURAL:
            self._link(outputs, inputs)
        elif operator := _operator(node.schema()):
            self._written += [inputs[i] for i in operator.written] + _updated_statistics(node)
            self._let_go += [inputs[i] for i in operator.stored]
            chosen = operator.sources
            self._link(outputs, inputs if chosen is None else [inputs[i] for i in chosen])
        else:
            self._written += inputs

    def _pair(self, values: Iterable[torch.Value], sources: Iterable[torch.Value]) -> None:
        for value, source in zip(values, sources, strict=True):
            self._sources[value].append(source)

    def _link(self, values: list[torch.Value], sources: list[torch.Value]) -> None:
        if sources:
            for value in values:
                self._sources[value] = sources

    def _reach(self, start: Iterable[torch.Value]) -> set[torch.Value]:
        """Follows sources as far as their types let them share a tensor or a container."""
        found = set()
        for shared in (_TENSOR_KINDS, _CONTAINER_KINDS):
            seen, pending = set(), list(start)
            while pending:
                value = pending.pop()
                if value not in seen and holds(value.type(), shared):
                    seen.add(value)
                    pending += self._sources.get(value, ())
            found |= seen
        return found

    def _memory(self, values: Iterable[torch.Value]) -> set[Hashable]:
        memory: set[Hashable] = set()
        for value in values:
            if path := path_of(value.node()):
                memory |= self._attributes[path].memory
            elif is_constant(value) and value.type().kind() == "TensorType":
                memory.update(memory_of(value.toIValue()))
        return memory


def _overlap(some: set[Hashable] | frozenset[Hashable], others: set[Hashable]) -> bool:
    if not some or not others:
        return False
    return ANY_MEMORY in some or ANY_MEMORY in others or not others.isdisjoint(some)
