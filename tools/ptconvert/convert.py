"""The whole conversion, from a TorchScript file to the bytes of a checked lite model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from ptconvert import cases as case_files
from ptconvert.archive import make_reproducible
from ptconvert.failure import cause_of
from ptconvert.prepack import is_training, prepack
from ptconvert.source import Source, read_source
from ptconvert.verify import verify
from ptmobile.errors import InputError


@dataclass(frozen=True)
class Conversion:
    """A lite model, and what its owner should know about it."""

    model: bytes
    dropped_methods: tuple[str, ...]
    left_training_mode: bool
    cases_compared: int


def convert(
    src: Path,
    *,
    optimize: bool = True,
    preserved_methods: Sequence[str] = (),
    inputs: Sequence[Path] = (),
) -> Conversion:
    """Converts a model, and compares it with the result on `inputs` or its bundled inputs."""
    # Quantized weights are packed as they load, for the engine that the mobile runtime has.
    torch.backends.quantized.engine = "qnnpack"
    source = read_source(src)
    original = source.load()
    methods = original._c._method_names()
    kept = _kept_methods(source.path, methods, preserved_methods, optimize)
    left_training_mode = optimize and is_training(original)
    if optimize:
        original.eval()
    cases = case_files.read_cases(inputs) if inputs else _bundled_cases(source.path, original)
    _check_called_methods(source.path, cases, methods, kept)

    # A model may change its own state, so the result shares no tensor with the original.
    result = prepack(source.path, source.load(), kept) if optimize else source.load()
    model = _save(source, result)
    verify(source.path, original, model, cases)

    remaining = result._c._method_names()
    dropped = [m for m in methods if m not in remaining]
    reported = sorted(m for m in dropped if not case_files.is_bundled_inputs_helper(m))
    return Conversion(model, tuple(reported), left_training_mode, len(cases))


def _kept_methods(
    path: str, methods: Sequence[str], preserved: Sequence[str], optimize: bool
) -> list[str]:
    choices = ", ".join(sorted(methods))
    if unknown := [name for name in preserved if name not in methods]:
        raise InputError(
            path,
            f"`preserved_methods` names {', '.join(unknown)}, but its methods are: {choices}",
            "correct the name, or mark the method with @torch.jit.export and script the model.",
        )
    if not optimize:
        return list(methods)
    wanted = {"forward", *preserved, *case_files.methods_with_bundled_inputs(methods)}
    kept = [m for m in methods if m in wanted or case_files.is_bundled_inputs_getter(m)]
    if not kept:
        raise InputError(
            path,
            "it has no `forward`, so optimizing would drop every method",
            f"name the ones to keep in `preserved_methods`: {choices}.",
        )
    return kept


def _bundled_cases(path: str, module: torch.jit.ScriptModule) -> list[case_files.Case]:
    try:
        return case_files.bundled_cases(module)
    except (RuntimeError, torch.jit.Error) as error:
        raise InputError(
            path,
            f"its bundled inputs cannot be unpacked: {cause_of(error)}",
            "bundle them again, or give `inputs`.",
        ) from error


def _check_called_methods(
    path: str, cases: Sequence[case_files.Case], methods: Sequence[str], kept: Sequence[str]
) -> None:
    for case in cases:
        if case.method not in methods:
            raise InputError(
                path,
                f"{case.origin} calls `{case.method}`, which the model does not have",
                f"set `method` in a JSON case to one of: {', '.join(sorted(methods))}.",
            )
        if case.method not in kept:
            raise InputError(
                path,
                f"{case.origin} calls `{case.method}`, which optimizing drops",
                f'add "{case.method}" to `preserved_methods`.',
            )


def _save(source: Source, module: torch.jit.ScriptModule) -> bytes:
    try:
        archive = module._save_to_buffer_for_lite_interpreter(_extra_files=source.extra_files)
    except RuntimeError as error:
        raise InputError(
            source.path,
            f"the lite interpreter cannot run it: {cause_of(error)}",
            'change that part of the model, or run the .pt itself with `runtime = "jit"`.',
        ) from error
    return make_reproducible(archive)
