"""What `inputs` means, in every rule. docs/testing.md describes the files."""

from __future__ import annotations

import functools
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from ptmobile.cases.case import Case, Tensor
from ptmobile.cases.npy import parse_npy
from ptmobile.errors import InputError

_MAX_DEPTH = 200
_KEYS = ("method", "args", "expected", "rtol", "atol")
_CASE_FORM = 'write a case as {"args": [...]}, with any of: method, expected, rtol, atol.'
_VALUE_FORM = (
    'write {"npy": "file"}, {"tuple": [...]}, {"dict": {...}} or {"dict": [[key, value], ...]}, '
    "where a key is a string, a number, a boolean or a tensor."
)
# A build keeps generated files under another root than the sources of the same package.
_ROOT = re.compile(r"(bazel-out/[^/]+/(bin|genfiles)/)?")


def read_inputs(
    inputs: Sequence[Path], expected: Sequence[Path] = (), data: Sequence[Path] = ()
) -> list[Case]:
    """Reads case files. The .npy files that no case refers to make one call of `forward`, first.

    `expected` holds the results of that call or, with no inputs, of each bundled input. `data` has
    more files or folders that cases may refer to.
    """
    files = _Files([*inputs, *data])
    cases: list[Case] = []
    for path in inputs:
        if path.suffix == ".json":
            cases += _CaseFile(path, files).read()
        elif path.suffix != ".npy":
            raise InputError(_name(path), "unknown kind of input", "give .npy or .json files.")
    results = list(map(_read_npy, expected))
    if not inputs:
        return [Case("", "", (), ([result],), flat=True, bundled=True) for result in results]
    if arrays := [path for path in inputs if path.suffix == ".npy" and not files.was_used(path)]:
        origin, args = ", ".join(map(_name, arrays)), tuple(map(_read_npy, arrays))
        cases.insert(0, Case(origin, "forward", args, (results,) if results else (), flat=True))
    elif expected:
        raise InputError(
            _name(expected[0]),
            "`expected` goes with .npy arguments, and `inputs` has only cases and their arrays",
            'put "expected" in the cases.',
        )
    return cases


def _name(path: Path) -> str:
    return _ROOT.sub("", str(path), count=1)


def _read(path: Path, fix: str = "check the path.") -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(_name(path), f"cannot read it: {error.strerror}", fix) from error


def _read_npy(path: Path) -> Tensor:
    fix = "check the path, and list the .npy files that cases refer to in `inputs` too."
    return parse_npy(_read(path, fix), _name(path))


class _Files:
    """Finds the arrays that cases refer to, whether each is a source or is generated."""

    def __init__(self, given: Sequence[Path]) -> None:
        self._roots = sorted({str(path).removesuffix(_name(path)) for path in given})
        self._used: set[str] = set()

    def use(self, path: Path) -> Tensor:
        name = os.path.normpath(_name(path))
        self._used.add(os.path.abspath(name))
        places = [path, *(Path(root, name) for root in self._roots)]
        return _read_npy(next(filter(os.path.exists, places), path))

    def was_used(self, path: Path) -> bool:
        return os.path.abspath(_name(path)) in self._used


class _CaseFile:
    def __init__(self, path: Path, files: _Files) -> None:
        self._path = path
        self._files = files

    def read(self) -> list[Case]:
        try:
            content = json.loads(_read(self._path))
            entries = content if isinstance(content, list) else [content]
            if not entries:
                raise self._refuse("it holds no case")
            return [self._case(entry, number) for number, entry in enumerate(entries, 1)]
        except json.JSONDecodeError as error:
            cause = f"invalid JSON: {error.msg}"
            raise InputError(_name(self._path), cause, _CASE_FORM, error.lineno) from error
        except RecursionError as error:
            raise self._refuse("the JSON is nested too deeply") from error
        except (ValueError, OverflowError) as error:
            raise self._refuse(f"invalid JSON: {error}") from error

    def _case(self, entry: object, number: int) -> Case:
        if not isinstance(entry, dict):
            raise self._refuse(f"case {number} is not an object")
        if unknown := [key for key in entry if key not in _KEYS]:
            raise self._refuse(f"case {number} has the unknown key {unknown[0]!r}")
        if not isinstance(entry.get("args"), list):
            raise self._refuse(f"case {number} has no list of `args`")
        method = entry.get("method", "forward")
        if not isinstance(method, str):
            raise self._refuse(f"the `method` of case {number} is not a string")

        def tolerance(key: str) -> float | None:
            value = entry.get(key, 0)
            if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
                cause = f"the `{key}` of case {number} is {json.dumps(value)[:80]}"
                raise self._refuse(cause, "give a number, zero or more.")
            return float(value) if key in entry else None

        return Case(
            origin=f"case {number} of {_name(self._path)}",
            method=method,
            args=tuple(map(self._value, entry["args"])),
            expected=(self._value(entry["expected"]),) if "expected" in entry else (),
            rtol=tolerance("rtol"),
            atol=tolerance("atol"),
        )

    def _value(self, item: object, depth: int = 0) -> object:
        if depth > _MAX_DEPTH:
            raise RecursionError
        inner = functools.partial(self._value, depth=depth + 1)
        if isinstance(item, list):
            return list(map(inner, item))
        if isinstance(item, int) and not -(2**63) <= item < 2**63:
            return float(item)  # Only a float can hold it.
        if not isinstance(item, dict):
            return item
        match list(item.items()):
            case [("npy", str(file))]:
                return self._files.use(self._path.parent / file)
            case [("tuple", list(items))]:
                return tuple(map(inner, items))
            case [("dict", dict(items))]:
                return {key: inner(entry) for key, entry in items.items()}
            case [("dict", list(pairs))] if all(map(_is_pair, pairs)):
                result = {inner(key): inner(entry) for key, entry in pairs}
                if len(result) < len(pairs):
                    raise self._refuse(f"{json.dumps(item)[:80]} repeats a key", "remove one.")
                return result
            case [("npy" | "tuple" | "dict", _)]:
                raise self._refuse(f"{json.dumps(item)[:80]} is not a value", _VALUE_FORM)
        return {key: inner(entry) for key, entry in item.items()}

    def _refuse(self, cause: str, fix: str = _CASE_FORM) -> InputError:
        return InputError(_name(self._path), cause, fix)


def _is_pair(pair: object) -> bool:
    match pair:
        case [str() | int() | float(), _]:
            return True
        case [{"npy": _, **rest}, _]:
            return not rest
    return False
