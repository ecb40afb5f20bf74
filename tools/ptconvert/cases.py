"""Calls to try on a model: from JSON case files, from .npy files, or bundled in the model."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ptmobile.errors import InputError

DEFAULT_RTOL = 1e-3
DEFAULT_ATOL = 1e-6

_BUNDLED_PREFIX = "get_all_bundled_inputs_for_"
_BUNDLED_INTERFACE = (
    "get_all_bundled_inputs",
    "get_num_bundled_inputs",
    "get_bundled_inputs_functions_and_info",
)
_KEYS = ("method", "args", "expected", "rtol", "atol")
_CASE_FORM = 'write a case as {"args": [...]}, with any of: method, expected, rtol, atol.'
_VALUE_FORM = (
    'write a value as null, a boolean, a number, a string, a list, {"npy": "file"}, '
    '{"tuple": [...]} or {"dict": {...}}.'
)


@dataclass(frozen=True)
class Case:
    """One call. `expected` holds one value, or none, since None is a result like any other."""

    origin: str
    method: str
    args: tuple[object, ...]
    expected: tuple[object, ...] = ()
    rtol: float = DEFAULT_RTOL
    atol: float = DEFAULT_ATOL


def read_cases(paths: Sequence[Path]) -> list[Case]:
    """Reads case files. The .npy files that no case refers to make one call of `forward`."""
    cases: list[Case] = []
    referred_to: set[str] = set()
    for path in paths:
        if path.suffix == ".json":
            cases += _CaseFile(path, referred_to).read()
        elif path.suffix != ".npy":
            raise InputError(str(path), "unknown kind of input", "give .npy or .json files.")
    arrays = [p for p in paths if p.suffix == ".npy" and os.path.abspath(p) not in referred_to]
    if arrays:
        origin = ", ".join(map(str, arrays))
        cases.append(Case(origin, "forward", tuple(map(_read_tensor, arrays))))
    return cases


def methods_with_bundled_inputs(methods: Sequence[str]) -> list[str]:
    """Gives those of a model's methods that torch.utils.bundled_inputs gave inputs to."""
    return [name for name in methods if _BUNDLED_PREFIX + name in methods]


def is_bundled_inputs_getter(method: str) -> bool:
    """Tells whether a method is one that apps call to get at bundled inputs."""
    return method.startswith(_BUNDLED_PREFIX) or method in _BUNDLED_INTERFACE


def is_bundled_inputs_helper(method: str) -> bool:
    """Tells whether a method serves only the getters, into which freezing inlines it."""
    return method.startswith(("_generate_bundled_inputs_for_", "_inflate_helper_for_"))


def bundled_cases(module: torch.jit.ScriptModule) -> list[Case]:
    """Gives a case for each of the model's bundled inputs."""
    torch.manual_seed(0)  # Inputs can be bundled as a recipe for random values.
    return [
        Case(f"bundled input {number} of {method}", method, tuple(args))
        for method in methods_with_bundled_inputs(module._c._method_names())
        for number, args in enumerate(module._c._get_method(_BUNDLED_PREFIX + method)(), 1)
    ]


def _read_tensor(path: Path) -> torch.Tensor:
    try:
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))
    except OSError as error:
        raise InputError(
            str(path),
            f"cannot read it: {error.strerror}",
            "check the path, and list the .npy files that cases refer to in `inputs` too.",
        ) from error
    except (ValueError, TypeError, EOFError, MemoryError) as error:
        raise InputError(
            str(path),
            f"this is not an array of numbers in .npy form ({error})",
            "write it with numpy.save.",
        ) from error


class _CaseFile:
    def __init__(self, path: Path, referred_to: set[str]) -> None:
        self._path = path
        self._referred_to = referred_to

    def read(self) -> list[Case]:
        name = str(self._path)
        try:
            content = json.loads(self._path.read_bytes())
        except OSError as error:
            raise self._refuse(f"cannot read it: {error.strerror}", "check the path.") from error
        except json.JSONDecodeError as error:
            raise InputError(
                name, f"invalid JSON: {error.msg}", _CASE_FORM, error.lineno
            ) from error
        except (ValueError, RecursionError) as error:
            raise self._refuse(f"invalid JSON: {error}", _CASE_FORM) from error
        entries = content if isinstance(content, list) else [content]
        if not entries:
            raise self._refuse("it holds no case", _CASE_FORM)
        return [self._case(entry, number) for number, entry in enumerate(entries, 1)]

    def _case(self, entry: object, number: int) -> Case:
        if not isinstance(entry, dict):
            raise self._refuse(f"case {number} is not an object", _CASE_FORM)
        if unknown := [key for key in entry if key not in _KEYS]:
            raise self._refuse(f"case {number} has the unknown key {unknown[0]!r}", _CASE_FORM)
        if not isinstance(entry.get("args"), list):
            raise self._refuse(f"case {number} has no list of `args`", _CASE_FORM)
        method = entry.get("method", "forward")
        if not isinstance(method, str):
            raise self._refuse(f"the `method` of case {number} is not a string", _CASE_FORM)
        return Case(
            origin=f"case {number} of {self._path}",
            method=method,
            args=tuple(map(self._value, entry["args"])),
            expected=(self._value(entry["expected"]),) if "expected" in entry else (),
            rtol=self._tolerance(entry.get("rtol", DEFAULT_RTOL), f"`rtol` of case {number}"),
            atol=self._tolerance(entry.get("atol", DEFAULT_ATOL), f"`atol` of case {number}"),
        )

    def _tolerance(self, value: object, what: str) -> float:
        if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
            return value
        raise self._refuse(f"the {what} is {json.dumps(value)}", "give a number, zero or more.")

    def _value(self, value: object) -> object:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if not isinstance(value, dict):
            return value
        match list(value.items()):
            case [("npy", str(file))]:
                path = self._path.parent / file
                self._referred_to.add(os.path.abspath(path))
                return _read_tensor(path)
            case [("tuple", list(items))]:
                return tuple(self._value(item) for item in items)
            case [("dict", dict(items))]:
                return {key: self._value(item) for key, item in items.items()}
        raise self._refuse(f"{json.dumps(value)[:80]} is not a value", _VALUE_FORM)

    def _refuse(self, cause: str, fix: str) -> InputError:
        return InputError(str(self._path), cause, fix)
