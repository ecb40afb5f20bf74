"""Reads a flatbuffer model. The numbers below follow PyTorch's `mobile_bytecode.fbs`."""

from __future__ import annotations

from enum import IntEnum
from typing import BinaryIO

from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.models.facts import Facts, check_bytecode_version, check_operator_version
from ptmobile.models.flatbuffer import I8, I32, U8, U32, Buffer, Table
from ptmobile.models.info import ModelInfo
from ptmobile.models.refusals import MAX_DEPTH, damaged, over_limit


class _Kind(IntEnum):
    TENSOR = 5
    LIST = 7
    TUPLE = 8
    DICT = 9
    OBJECT = 10
    FUNCTION = 16


class _Module(IntEnum):
    BYTECODE_VERSION = 0
    STATE_OBJ = 3
    IVALUES = 4
    STORAGE_DATA = 6
    OBJECT_TYPES = 7
    OPERATOR_VERSION = 10


class _Function(IntEnum):
    NAME = 0
    OPERATORS = 2
    TYPE_ANNOTATIONS = 4
    SCHEMA = 6


class _Tensor(IntEnum):
    STORAGE_INDEX = 0
    SCALAR_TYPE = 1
    REQUIRES_GRAD = 5
    QUANTIZED_SCHEMA = 6


_IVALUE_KIND, _IVALUE_VALUE = 0, 1
_OPERATOR_NAME, _OPERATOR_OVERLOAD, _OPERATOR_ARGUMENTS = 0, 1, 2
_SCHEMA_ARGUMENTS, _SCHEMA_RETURNS = 0, 1
_ARGUMENT_TYPE = 1
_OBJECT_TYPE_INDEX, _OBJECT_STATE = 0, 1
_OBJECT_TYPE_NAME = 0
_STORAGE_BYTES = 0
_PER_CHANNEL_TENSORS = (3, 4)
# For each kind of container, the fields that list its members, and the one that holds its type.
_MEMBERS = {_Kind.LIST: (0,), _Kind.TUPLE: (0,), _Kind.DICT: (0, 1), _Kind.OBJECT: (2,)}
_ANNOTATION = {_Kind.LIST: 1, _Kind.DICT: 2}
_KINDS: dict[int, _Kind] = {kind.value: kind for kind in _Kind}


def read_flatbuffer_model(stream: BinaryIO, size: int) -> ModelInfo:
    module = Buffer(stream, size).root()
    bytecode_version = module.number(_Module.BYTECODE_VERSION, U32)
    operator_version = module.number(_Module.OPERATOR_VERSION, U32)
    check_bytecode_version(bytecode_version)
    check_operator_version(operator_version)

    facts = Facts()
    class_names = [kind.text(_OBJECT_TYPE_NAME) for kind in module.tables(_Module.OBJECT_TYPES)]
    for name in class_names:
        facts.add_type(name)
    storages = len(module.vector(_Module.STORAGE_DATA))
    for storage in module.tables(_Module.STORAGE_DATA):
        storage.vector(_STORAGE_BYTES, item_size=1)  # Checks that the data lies within the file.

    top_index, top_class = module.number(_Module.STATE_OBJ, U32), None
    depths: list[int] = []
    for index, ivalue in enumerate(module.tables(_Module.IVALUES)):
        depth = 0
        if kind := _KINDS.get(ivalue.number(_IVALUE_KIND, U8)):
            value = ivalue.table(_IVALUE_VALUE)
            if value is None:
                raise damaged(f"value {index} of the flatbuffer is missing")
            if kind is _Kind.FUNCTION:
                _add_function(value, facts)
            elif kind is _Kind.TENSOR:
                _add_tensor(value, storages, facts)
            else:
                depth = _depth(kind, value, depths)
            if kind in _ANNOTATION:
                facts.add_type(value.text(_ANNOTATION[kind]))
            if kind is _Kind.OBJECT:
                class_index = value.number(_OBJECT_TYPE_INDEX, U32)
                if class_index >= len(class_names):
                    raise damaged(f"value {index} of the flatbuffer has no class")
                if index == top_index:
                    top_class = class_names[class_index]
        depths.append(depth)
    if top_class is None:
        raise damaged("the flatbuffer does not hold a module")
    return facts.finish("flatbuffer", bytecode_version, operator_version, top_class)


def _depth(kind: _Kind, container: Table, depths: list[int]) -> int:
    """A container's members are stored before it, so there can be no cycle."""
    members = {index for field in _MEMBERS[kind] for index in container.indices(field)}
    if kind is _Kind.OBJECT:
        members.add(container.number(_OBJECT_STATE, U32))
    if members and max(members) >= len(depths):
        raise damaged(f"value {len(depths)} of the flatbuffer contains itself or a later value")
    depth = 1 + max((depths[index] for index in members), default=0)
    if depth > MAX_DEPTH:
        raise over_limit("the nesting in the flatbuffer", f"{MAX_DEPTH:,} levels")
    return depth


def _add_function(function: Table, facts: Facts) -> None:
    for operator in function.tables(_Function.OPERATORS):
        facts.add_operator(
            operator.text(_OPERATOR_NAME),
            operator.text(_OPERATOR_OVERLOAD),
            operator.number(_OPERATOR_ARGUMENTS, I32, default=-1),
        )
    for annotation in function.texts(_Function.TYPE_ANNOTATIONS):
        facts.add_type(annotation)
    self_type = None
    if schema := function.table(_Function.SCHEMA):
        arguments = [item.text(_ARGUMENT_TYPE) for item in schema.tables(_SCHEMA_ARGUMENTS)]
        results = [item.text(_ARGUMENT_TYPE) for item in schema.tables(_SCHEMA_RETURNS)]
        for annotation in arguments + results:
            facts.add_type(annotation)
        self_type = arguments[0] if arguments else None
    facts.add_function(function.text(_Function.NAME), self_type)


def _add_tensor(tensor: Table, storages: int, facts: Facts) -> None:
    parts = [tensor]
    if schema := tensor.table(_Tensor.QUANTIZED_SCHEMA):
        parts += filter(None, map(schema.table, _PER_CHANNEL_TENSORS))
    for part in parts:
        if part.number(_Tensor.STORAGE_INDEX, U32) >= storages:
            raise damaged("the data of a tensor is missing")
        code = part.number(_Tensor.SCALAR_TYPE, I8)
        facts.add_dtype(SCALAR_TYPES[code] if 0 <= code < len(SCALAR_TYPES) else f"number {code}")
        if part.number(_Tensor.REQUIRES_GRAD, U8):
            facts.features.add("requires_grad")
