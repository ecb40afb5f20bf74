"""Reads the tables of functions in `bytecode.pkl`."""

from __future__ import annotations

from ptmobile.models.calls import add_calls
from ptmobile.models.facts import Facts, check_bytecode_version
from ptmobile.models.pickles import Global, Node
from ptmobile.models.refusals import MAX_CONTAINERS, MAX_STEPS, ModelError, damaged, over_limit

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


def _items(value: object) -> list[object]:
    if not isinstance(value, Node) or value.kind != "tuple":
        raise _malformed()
    return value.items


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise _malformed()
    return value


def _instruction(row: object) -> tuple[str, int, int]:
    match _items(row):
        case [str(name), int(x), int(n)]:
            return name, x, n
    raise _malformed()


def _constant(value: object) -> object:
    match value:
        case Node("call", [Global("torch.device"), Node("tuple", [name])]):
            return name
    return value


class _TableReader:
    """Counts what it reads, since a small pickle can refer to one large table many times."""

    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._entries = self._instructions = 0

    def items(self, value: object) -> list[object]:
        self._entries += len(items := _items(value))
        if self._entries > MAX_CONTAINERS:
            raise over_limit("bytecode.pkl", f"{MAX_CONTAINERS:,} table entries")
        return items

    def read_function(self, function: object) -> None:
        match self.items(function):
            case [str(name), code]:  # Early files of version 4 have no schema.
                self._facts.add_function(name)
            case [str(name), code, schema, *_]:
                self._facts.add_function(name, self._read_schema(schema))
            case _:
                raise _malformed()
        defined: set[str] = set()
        for annotation in map(_text, self.items(self._field(code, "types"))):
            self._facts.add_type(annotation, parsed=True, defined=defined)
            defined.add(annotation.partition("[NamedTuple")[0])
        operators = list(map(self._read_operator, self.items(self._field(code, "operators"))))
        constants = list(map(_constant, self.items(self._field(code, "constants"))))
        self._facts.add_numbers(constants)
        rows = self._field(code, "instructions")
        self._instructions += len(rows.items) if isinstance(rows, Node) else 0
        if self._instructions > MAX_STEPS:
            raise over_limit("bytecode.pkl", f"{MAX_STEPS:,} instructions")
        add_calls(list(map(_instruction, _items(rows))), operators, constants, self._facts)

    def _read_operator(self, operator: object) -> tuple[str, int | None]:
        match self.items(operator):
            case [str(name), str(overload)]:
                return self._facts.add_operator(name, overload)
            case [str(name), str(overload), int(arguments)]:
                return self._facts.add_operator(name, overload, arguments)
        raise _malformed()

    def _read_schema(self, schema: object) -> list[str]:
        """Gives the types of the arguments."""
        arguments, results = (
            [_text(self._field(item, "type")) for item in self.items(items)]
            for items in (self._field(schema, "arguments"), self._field(schema, "returns"))
        )
        for annotation in arguments + results:
            # Here alone, the loader takes any class's name, and skips a Union.
            skipped = annotation.startswith(("__torch__.", "torch.jit.", "Union["))
            self._facts.add_type(annotation, parsed=not skipped)
        return arguments

    def _field(self, table: object, name: str) -> object:
        for row in self.items(table):
            match row:
                case Node("tuple", [key, value]) if key == name:
                    return value
        raise _malformed()
