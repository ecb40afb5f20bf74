"""Reads a flatbuffer model. The numbers below follow PyTorch's `mobile_bytecode.fbs`.

PyTorch ships no Python for that schema, and generating it would need `flatc` in every build.
"""

from __future__ import annotations

import mmap
import struct
from typing import BinaryIO

from ptmobile.catalog.data import POLICY
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.models.calls import add_calls
from ptmobile.models.facts import Facts, check_bytecode_version, check_operator_version
from ptmobile.models.flatbuffer import Table
from ptmobile.models.info import UNKNOWN, ModelInfo
from ptmobile.models.refusals import MAX_DEPTH, damaged, enum_value, over_limit

# The kinds of value.
_NONE, _INT, _BOOL, _COMPLEX, _TENSOR, _STRING, _LIST, _TUPLE, _DICT = 0, 1, 2, 4, 5, 6, 7, 8, 9
_OBJECT, _INT_LIST, _DEVICE, _ENUM, _FUNCTION = 10, 11, 14, 15, 16
# The fields of a module, a function, a tensor and an object.
_BYTECODE_VERSION, _TOP_OBJECT, _VALUES, _STORAGES, _CLASSES, _OPERATOR_VERSION = 0, 3, 4, 6, 7, 10
_NAME, _INSTRUCTIONS, _OPERATORS, _CONSTANTS, _TYPES, _SCHEMA = 0, 1, 2, 3, 4, 6
_STORAGE, _DTYPE, _REQUIRES_GRAD, _QUANTIZATION, _PER_CHANNEL = 0, 1, 5, 6, (3, 4)
_CLASS, _STATE = 0, 1
# For each kind of container, the fields that list its members, and the one that holds its type.
_MEMBERS = {_LIST: (0,), _TUPLE: (0,), _DICT: (0, 1), _OBJECT: (2,)}
_ANNOTATION = {_LIST: 1, _DICT: 2}
_OPCODES = dict(enumerate(POLICY["formats"]["opcodes"]))


def read_flatbuffer_model(stream: BinaryIO) -> ModelInfo:
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _Reader(Table(data)).read()
        except (IndexError, TypeError, struct.error):
            raise damaged("the flatbuffer points outside the file or one of its tables") from None


def _indices(table: Table, field: int) -> list[int]:
    return [index for (index,) in struct.iter_unpack("<I", table.data(field, 4))]


class _Reader:
    def __init__(self, module: Table) -> None:
        self._module = module
        self._facts = Facts()
        self._classes = [kind.text(_NAME) for kind in module.tables(_CLASSES)]
        self._storages = [storage.vector(0, 1) for storage in module.tables(_STORAGES)]
        self._depths: list[int] = []
        self._values: list[object] = []  # numbers, strings and classes, as `calls` takes them
        self._floats: set[int] = set()  # tensors that are not quantized, and tuples that one leads

    def read(self) -> ModelInfo:
        versions = self._module.number(_BYTECODE_VERSION), self._module.number(_OPERATOR_VERSION)
        check_bytecode_version(versions[0])
        check_operator_version(versions[1])
        top_index, top_class = self._module.number(_TOP_OBJECT), None
        for index, holder in enumerate(self._module.tables(_VALUES)):
            kind = holder.number(0, "Uint8")
            self._depths.append(0)
            self._values.append(self._read_value(index, kind, holder))
            if index == top_index and kind == _OBJECT:
                top_class = str(self._values[index])
        if top_class is None:
            raise damaged("the flatbuffer does not hold a module")
        self._facts.add_numbers(self._values)
        return self._facts.finish("flatbuffer", *versions, top_class)

    def _read_value(self, index: int, kind: int, holder: Table) -> object:
        if kind in (_INT, _BOOL):
            return holder.scalar(1, "Int64" if kind == _INT else "Bool")
        if kind == _COMPLEX:
            self._facts.add_complex()
        if kind < _TENSOR:
            return None if kind == _NONE else UNKNOWN
        if (value := holder.table(1)) is None:
            raise damaged(f"value {index} of the flatbuffer is missing")
        if kind in _MEMBERS:
            self._read_members(index, kind, value)
        if kind in _ANNOTATION:
            self._facts.add_type(value.text(_ANNOTATION[kind]), parsed=True)
        elif kind == _FUNCTION:
            self._read_function(value)
        elif kind == _TENSOR:
            self._read_tensor(index, value)
        elif kind == _INT_LIST and len(value.vector(0, 8)) <= len(SCALAR_TYPES):
            self._facts.add_numbers(n for (n,) in struct.iter_unpack("<q", value.data(0, 8)))
        elif kind == _ENUM:
            raise enum_value(value.text(_NAME))
        elif kind == _OBJECT:
            name = self._classes[value.number(_CLASS)]
            self._facts.add_object(name, value.number(_STATE) in self._floats)
            return name
        elif kind in (_STRING, _DEVICE) and len(value.vector(0, 1)) < 16:
            return value.text(0)
        return UNKNOWN

    def _read_members(self, index: int, kind: int, container: Table) -> None:
        """A container's members are stored before it, so there can be no cycle."""
        members = [member for field in _MEMBERS[kind] for member in _indices(container, field)]
        if kind == _OBJECT:
            members.append(container.number(_STATE))
        if max(members, default=-1) >= index:
            raise damaged(f"value {index} of the flatbuffer contains itself or a later value")
        self._depths[index] = 1 + max((self._depths[member] for member in members), default=0)
        if self._depths[index] > MAX_DEPTH:
            raise over_limit("the nesting in the flatbuffer", f"{MAX_DEPTH:,} levels")
        if kind == _TUPLE and self._floats.intersection(members[:1]):
            self._floats.add(index)

    def _read_function(self, function: Table) -> None:
        operators = [
            self._facts.add_operator(row.text(0), row.text(1), row.number(2, "Int32", default=-1))
            for row in function.tables(_OPERATORS)
        ]
        rows = struct.iter_unpack("<BxHi", function.data(_INSTRUCTIONS, 8))
        code = [(_OPCODES.get(opcode, ""), x, n) for opcode, n, x in rows]
        constants = [self._values[index] for index in _indices(function, _CONSTANTS)]
        add_calls(code, operators, constants, self._facts)
        for annotation in function.texts(_TYPES):
            self._facts.add_type(annotation, parsed=True)
        # The loader does without a schema whose types it cannot parse.
        schema = function.table(_SCHEMA)
        arguments, results = (
            [item.text(1) for item in schema.tables(field)] if schema else [] for field in (0, 1)
        )
        for annotation in arguments + results:
            self._facts.add_type(annotation)
        self._facts.add_function(function.text(_NAME), arguments)

    def _read_tensor(self, index: int, tensor: Table) -> None:
        parts = [tensor]
        if quantization := tensor.table(_QUANTIZATION):
            parts += filter(None, map(quantization.table, _PER_CHANNEL))
        else:
            self._floats.add(index)
        for part in parts:
            if part.number(_STORAGE) >= len(self._storages):
                raise damaged("the data of a tensor is missing")
            code = part.number(_DTYPE, "Uint8")
            self._facts.add_dtype(
                SCALAR_TYPES[code] if code < len(SCALAR_TYPES) else f"number {code}"
            )
            if part.number(_REQUIRES_GRAD, "Uint8"):
                self._facts.features.add("requires_grad")
