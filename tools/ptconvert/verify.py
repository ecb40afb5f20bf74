"""Checks that a saved lite model computes what its source does."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ptconvert.cases import Case
from ptconvert.compare import difference
from ptconvert.failure import cause_of
from ptconvert.lite import LiteModel, plain_kernels
from ptmobile.cases import map_leaves
from ptmobile.errors import InputError

_CONVERT_ONLY = "set `optimize = False` to convert it as it is"


@dataclass(frozen=True)
class Reference:
    """What the source model gave for a case."""

    case: Case
    schema: torch.FunctionSchema
    result: object


def run_source(path: str, module: torch.jit.ScriptModule, cases: Sequence[Case]) -> list[Reference]:
    """Runs the cases in order. The module can then be freed before the converted one is loaded."""
    references = []
    for case in cases:
        method = module._c._get_method(case.method)
        call = module if case.method == "forward" else method  # Calling a module runs its hooks.
        try:
            with repeatable(), plain_kernels():
                result = _snapshot(call(*copy.deepcopy(case.args)))  # A model may write to them.
        except Exception as error:  # PyTorch maps C++ exceptions to many Python types.
            raise InputError(
                path,
                f"it does not run on {case.origin}: {cause_of(error)}",
                f"give inputs that suit {method.schema}.",
            ) from error
        references.append(Reference(case, method.schema, result))
    return references


def run_saved(path: str, saved: Path, references: Sequence[Reference]) -> list[object]:
    """Loads the saved model into the lite interpreter, and gives its result for each case."""
    try:
        model = LiteModel(saved, [(r.schema, copy.deepcopy(r.case.args)) for r in references])
    except Exception as error:
        raise InputError(
            path,
            f"the lite interpreter cannot load the converted model: {cause_of(error)}",
            f"change that part of the model, or {_CONVERT_ONLY}.",
        ) from error
    results = []
    for number, reference in enumerate(references):
        try:
            with repeatable():
                results.append(_snapshot(model.run(number)))
        except Exception as error:
            raise InputError(
                path,
                f"once converted, it fails on {reference.case.origin}: {cause_of(error)}",
                f"{_CONVERT_ONLY}.",
            ) from error
    return results


def verify(path: str, saved: Path, references: Sequence[Reference]) -> None:
    """Raises InputError unless the saved model loads, and agrees with its source on every case."""
    for reference, after in zip(references, run_saved(path, saved, references), strict=True):
        case = reference.case
        if found := difference(after, reference.result, case.rtol, case.atol):
            raise InputError(
                path,
                f"converting changes its output on {case.origin}: {found}",
                f"{_CONVERT_ONLY}, or allow more with `rtol` and `atol` in a JSON case.",
            )
        check_expected(path, case, after)


def check_expected(path: str, case: Case, result: object) -> None:
    for expected in case.expected:
        if found := difference(result, expected, case.rtol, case.atol):
            raise InputError(
                path,
                f"it does not give what {case.origin} expects: {found}",
                "export the model and the case's `expected` from the same weights.",
            )


@contextlib.contextmanager
def repeatable() -> Iterator[None]:
    """Runs a model as it is written, with the same random numbers every time."""
    torch.default_generator.manual_seed(0)
    with torch.no_grad(), torch.jit.optimized_execution(False):
        yield


def _snapshot(result: object) -> object:
    """A result can be the model's own state, which the next call changes."""
    return map_leaves(lambda v: v.clone() if isinstance(v, torch.Tensor) else v, result)
