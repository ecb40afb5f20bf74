"""Runs a saved model on this process's lite interpreter, as the mobile runtime would."""

from __future__ import annotations

import contextlib
import io
import pickle
import pickletools
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from ptconvert.archive import copy_reproducibly, record_name


@contextlib.contextmanager
def plain_kernels() -> Iterator[None]:
    """Runs prepacked layers on ATen's kernels, with the weights that were saved.

    The `torch` package's own kernels crash on a bad shape, misread some strides and lose NaN. The
    mobile runtime has others, which behave as ATen's do.
    """

    def transposed(x: torch.Tensor, *state: Any) -> torch.Tensor:
        *settings, dilation, groups = state
        return functional.conv_transpose2d(x, *settings, groups, dilation)

    def kernel(layer: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
        def run(x: torch.Tensor, packed: torch.ScriptObject) -> torch.Tensor:
            weight, *state, low, high = packed._get_method("__getstate__")()
            y = layer(x, weight.contiguous(), *state)
            return y if low is None and high is None else y.clamp_(low, high)

        return run

    layers = {"linear": functional.linear, "conv2d": functional.conv2d}
    with torch.library._scoped_library("prepacked", "IMPL") as library:
        for name, layer in {**layers, "conv2d_transpose": transposed}.items():
            # This key comes before the CPU's, whose kernel PyTorch would warn about replacing.
            library.impl(f"{name}_clamp_run", kernel(layer), "BackendSelect")
        yield


class LiteModel:
    """A lite model, ready for the given calls: pairs of a method's schema and its arguments.

    Python's binding guesses an argument's type from its value, which fails for an empty list, say.
    Such a call goes through a small added method that builds the arguments and calls the saved one.
    """

    def __init__(
        self, path: Path, calls: Sequence[tuple[torch.FunctionSchema, Sequence[object]]]
    ) -> None:
        self._calls: list[tuple[str, Sequence[object]]] = []
        callers = []
        for number, (schema, args) in enumerate(calls):
            if _types_are_evident(schema, args):
                self._calls.append((schema.name, args))
            else:
                callers.append(_Caller(f"call {number}", schema, args))
                self._calls.append((callers[-1].name, callers[-1].leaves))
        with tempfile.TemporaryDirectory() as folder:
            if callers:
                path = _with_callers(path, callers, Path(folder, "model.ptl"))
            self._module = torch._C._load_for_lite_interpreter(str(path), None)

    def run(self, number: int) -> object:
        method, args = self._calls[number]
        with plain_kernels():
            return self._module.run_method(method, tuple(args))


def _types_are_evident(schema: torch.FunctionSchema, args: Sequence[object]) -> bool:
    guesses = map(torch._C._jit_try_infer_type, args)
    return all(
        guess.success() and guess.type().isSubtypeOf(parameter.type)
        for guess, parameter in zip(guesses, schema.arguments[1:], strict=False)
    )


class _Caller:
    """The bytecode of a method that takes tensors, numbers and strings, and calls another."""

    def __init__(self, name: str, schema: torch.FunctionSchema, args: Sequence[object]) -> None:
        self.name = name
        self.leaves: list[object] = []
        self._method = schema.name
        self._types: list[str] = []
        self._instructions = [("MOVE", 1, 0)]
        parameters = schema.arguments[1:]
        values = [*args, *(parameter.default_value for parameter in parameters[len(args) :])]
        for value, parameter in zip(values, parameters, strict=True):
            self._push(value, parameter.type)
        self._instructions += [("INTERFACE_CALL", 0, len(values) + 1), ("RET", 0, 0)]

    def _push(self, value: Any, type_: torch.Type) -> None:
        kind, inner = type_.kind(), type_.containedTypes()
        if kind in ("OptionalType", "UnionType", "AnyType") and value is not None:
            self._push(value, _type_among(inner, value))
        elif kind == "TupleType":
            for item, item_type in zip(value, inner, strict=True):
                self._push(item, item_type)
            self._instructions.append(("TUPLE_CONSTRUCT", len(inner), 0))
        elif kind in ("ListType", "DictType"):
            items = [i for pair in value.items() for i in pair] if kind == "DictType" else value
            for index, item in enumerate(items):
                self._push(item, inner[index % len(inner)])
            self._instructions.append(
                (f"{kind[:4].upper()}_CONSTRUCT", len(self._types), len(items))
            )
            self._types.append(_annotation(type_))
        else:
            convert = _CONVERSIONS.get(kind)
            self.leaves.append(convert(value) if convert else value)
            self._instructions.append(("MOVE", len(self.leaves) + 1, 0))

    def pickled(self) -> bytes:
        registers = len(self.leaves) + 1
        code = {
            "instructions": (("STOREN", 1, registers), *self._instructions),
            "operators": (),
            "constants": (self._method,),
            "types": tuple(self._types),
            "register_size": registers,
        }
        anything = (("name", "value"), ("type", "Any"), ("default_value", None))
        schema = (("arguments", (anything,) * registers), ("returns", (anything,)))
        pickler = pickle.Pickler(result := io.BytesIO(), protocol=2)
        pickler.fast = True  # It must not touch the memo of the pickle that it joins.
        pickler.dump((f"__torch__.Caller.{self.name}", tuple(code.items()), schema))
        return result.getvalue()[2:-1]


_CONVERSIONS: dict[str, Callable[[Any], object]] = {
    "BoolType": bool,
    "ComplexType": complex,
    "DeviceObjType": torch.device,
    "FloatType": float,
    "IntType": int,
}


def _type_among(choices: Sequence[torch.Type], value: object) -> torch.Type:
    """Picks the member of an Optional or a Union that a value belongs to. Any has no members."""
    choices = [choice for choice in choices if choice.kind() != "NoneType"]
    if len(choices) == 1:
        return choices[0]
    guess = torch._C._jit_try_infer_type(value)
    if guess.success():
        return guess.type()
    kind = f"{type(value).__name__.capitalize()}Type"
    return next(choice for choice in choices if choice.kind() == kind)


def _annotation(type_: torch.Type) -> str:
    """Writes a type with plain tuples for named ones, which the bytecode spells in another way."""
    inner = ", ".join(map(_annotation, type_.containedTypes()))
    return f"{type_.kind().removesuffix('Type')}[{inner}]" if inner else str(type_.annotation_str)


def _with_callers(path: Path, callers: Sequence[_Caller], copy: Path) -> Path:
    with zipfile.ZipFile(path) as archive:
        (entry,) = (name for name in archive.namelist() if record_name(name) == "bytecode.pkl")
        bytecode = archive.read(entry)
    # The pickle is one tuple, of a version and then the methods.
    *_, (opcode, end) = (
        (op.name, at) for op, _, at in pickletools.genops(bytecode) if op.name.startswith("TUPLE")
    )
    items = bytecode[2:end] if opcode == "TUPLE" else pickle.MARK + bytecode[2:end]
    added = b"".join(caller.pickled() for caller in callers)
    joined = bytecode[:2] + items + added + pickle.TUPLE + pickle.STOP
    with path.open("rb") as old, copy.open("wb") as new:
        copy_reproducibly(old, new, {"bytecode.pkl": joined})
    return copy
