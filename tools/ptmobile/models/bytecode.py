"""Reads the tables of functions in `bytecode.pkl`."""

from __future__ import annotations

from ptmobile.models.facts import Facts, check_bytecode_version
from ptmobile.models.pickles import Node
from ptmobile.models.refusals import MAX_CONTAINERS, ModelError, damaged, over_limit

_UNNUMBERED_VERSION = 3


def read_bytecode(root: object, facts: Facts) -> int:
    """Adds every function's operators and types to the facts; gives the bytecode version."""
    reader = _TableReader(facts)
    match reader.items(root):
        case [int(version), *functions]:
            pass
        case functions:
            version = _UNNUMBERED_VERSION
    check_bytecode_version(version)
    for function in functions:
        reader.read_function(function)
    return version


def _malformed() -> ModelError:
    return damaged("bytecode.pkl does not hold tables of functions")


class _TableReader:
    """Counts what it reads, since a small pickle can refer to one large table many times."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._entries = 0

    def items(self, value: object) -> list[object]:
        if not isinstance(value, Node) or value.kind != "tuple":
            raise _malformed()
        self._entries += len(value.items)
        if self._entries > MAX_CONTAINERS:
            raise over_limit("bytecode.pkl", f"{MAX_CONTAINERS:,} table entries")
        return value.items

    def read_function(self, function: object) -> None:
        match self.items(function):
            case [str(name), code]:  # Early files of version 4 have no schema.
                self._facts.add_function(name)
            case [str(name), code, schema, *_]:
                self._facts.add_function(name, self._read_schema(schema))
            case _:
                raise _malformed()
        for operator in self.items(self._field(code, "operators")):
            match self.items(operator):
                case [str(name), str(overload)]:
                    self._facts.add_operator(name, overload)
                case [str(name), str(overload), int(arguments)]:
                    self._facts.add_operator(name, overload, arguments)
                case _:
                    raise _malformed()
        for annotation in self.items(self._field(code, "types")):
            self._read_type(annotation)

    def _read_schema(self, schema: object) -> str | None:
        """Gives the type of `self`."""
        arguments, _ = (
            [self._read_type(self._field(item, "type")) for item in self.items(items)]
            for items in (self._field(schema, "arguments"), self._field(schema, "returns"))
        )
        return arguments[0] if arguments else None

    def _read_type(self, annotation: object) -> str:
        if not isinstance(annotation, str):
            raise _malformed()
        self._facts.add_type(annotation)
        return annotation

    def _field(self, table: object, name: str) -> object:
        for row in self.items(table):
            match row:
                case Node("tuple", [key, value]) if key == name:
                    return value
        raise _malformed()
