"""Checks that a saved lite model computes what its source does."""

from __future__ import annotations

import copy
import io
from collections.abc import Callable, Sequence

import torch
from torch.jit.mobile import _load_for_lite_interpreter

from ptconvert.cases import Case
from ptconvert.compare import difference
from ptconvert.failure import cause_of
from ptmobile.errors import InputError

_Runner = Callable[..., object]  # Takes a method's name, then its arguments.
_CONVERT_ONLY = "set `optimize = False` to convert it as it is"


def verify(
    path: str, original: torch.jit.ScriptModule, saved: bytes, cases: Sequence[Case]
) -> None:
    """Loads the saved model, runs the cases on both, and raises InputError on a mismatch."""
    try:
        run_saved = _saved_runner(original, saved, cases)
    except Exception as error:  # PyTorch maps C++ exceptions to many Python types.
        raise InputError(
            path,
            f"the lite interpreter cannot load the converted model: {cause_of(error)}",
            f"change that part of the model, or {_CONVERT_ONLY}.",
        ) from error
    for case in cases:
        try:
            before = _run(_script_runner(original), case)
        except Exception as error:
            raise InputError(
                path,
                f"it does not run on {case.origin}: {cause_of(error)}",
                f"give inputs that suit {original._c._get_method(case.method).schema}.",
            ) from error
        try:
            after = _run(run_saved, case)
        except Exception as error:
            raise InputError(
                path,
                f"once converted, it fails on {case.origin}: {cause_of(error)}",
                f"{_CONVERT_ONLY}.",
            ) from error
        if found := difference(after, before, case.rtol, case.atol):
            raise InputError(
                path,
                f"converting changes its output on {case.origin}: {found}",
                f"{_CONVERT_ONLY}, or allow more with `rtol` and `atol` in a JSON case.",
            )
        for expected in case.expected:
            if found := difference(after, expected, case.rtol, case.atol):
                raise InputError(
                    path,
                    f"it does not give what {case.origin} expects: {found}",
                    "export the model and the case's `expected` from the same weights.",
                )


def _run(runner: _Runner, case: Case) -> object:
    torch.manual_seed(0)  # Both models draw the same random numbers.
    with torch.no_grad(), torch.jit.optimized_execution(False):
        # A model may write to its arguments.
        return runner(case.method, *copy.deepcopy(case.args))


def _script_runner(module: torch.jit.ScriptModule) -> _Runner:
    return lambda method, *args: module._c._get_method(method)(*args)


def _saved_runner(original: torch.jit.ScriptModule, saved: bytes, cases: Sequence[Case]) -> _Runner:
    run_bytecode: _Runner = _load_for_lite_interpreter(io.BytesIO(saved)).run_method
    if all(_types_are_evident(original, case) for case in cases):
        return run_bytecode
    # The lite interpreter's Python binding guesses types from values, which fails for an empty
    # list, say. The same file holds the same graph for the full interpreter, which reads schemas.
    return _script_runner(torch.jit.load(io.BytesIO(saved)))


def _types_are_evident(module: torch.jit.ScriptModule, case: Case) -> bool:
    parameters = module._c._get_method(case.method).schema.arguments[1:]
    guesses = map(torch._C._jit_try_infer_type, case.args)
    return all(
        guess.success() and guess.type().isSubtypeOf(parameter.type)
        for guess, parameter in zip(guesses, parameters, strict=False)
    )
