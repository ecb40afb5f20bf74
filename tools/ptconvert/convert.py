"""The whole conversion, from a TorchScript model to a checked file for the lite interpreter."""

from __future__ import annotations

import contextlib
import gc
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ptconvert import cases as case_files
from ptconvert.archive import copy_reproducibly
from ptconvert.assemble import with_hooks_inlined
from ptconvert.attributes import DynamicModuleError
from ptconvert.failure import cause_of
from ptconvert.freeze import FrozenModel, is_training
from ptconvert.layers import find_layers
from ptconvert.methods import has_hooks
from ptconvert.prepack import prepack_layers, refuse_fixed_training
from ptconvert.quantized.quantizer import Quantization, Quantizer
from ptconvert.source import Source, read_source
from ptconvert.verify import run_source, verify
from ptmobile.errors import InputError


@dataclass(frozen=True)
class Options:
    """The attributes of pt_mobile_model that say how to convert."""

    optimize: bool = True
    preserved_methods: Sequence[str] = ()
    cases_out: Path | None = None  # For the cases that ran, each with a result to expect.
    quantization: Quantization | None = None


_DEFAULTS = Options()


def convert(
    src: Path, out: Path, options: Options = _DEFAULTS, inputs: Sequence[Path] = ()
) -> list[str]:
    """Converts a file, and compares it with the result on `inputs` or its bundled inputs.

    It writes `out` only if all is well, and gives what the model's owner should know.
    """
    source = read_source(src)
    with _workspace(out) as folder:
        return _convert(
            source, out, folder, options, case_files.read_cases(inputs) if inputs else ()
        )


def convert_module(
    name: str,
    module: torch.jit.ScriptModule,
    out: Path,
    options: Options = _DEFAULTS,
    cases: Sequence[case_files.Case] = (),
    extra_files: Mapping[str, bytes] | None = None,
) -> list[str]:
    """Does the same for a module, which it leaves as it is. Messages call it `name`."""
    with _workspace(out) as folder:
        module.save(str(folder / "source.pt"))
        del module
        gc.collect()
        source = Source(name, folder / "source.pt", dict(extra_files or {}))
        return _convert(source, out, folder, options, cases)


@contextlib.contextmanager
def _workspace(out: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=f"{out.name}.", dir=out.parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise InputError(
            str(out), f"cannot write it: {error.strerror}", "choose another output."
        ) from error


class _Copies:
    """Loads a model for each step that uses one up. No step holds on to its copy for another."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._unused = [source.load()]
        self.methods: list[str] = self._unused[0]._c._method_names()
        self.is_training = is_training(self._unused[0])

    def take(self) -> torch.jit.ScriptModule:
        if self._unused:
            return self._unused.pop()
        gc.collect()  # Modules refer to themselves, so only this frees the earlier copies.
        return self._source.load()


def _convert(
    source: Source, out: Path, folder: Path, options: Options, cases: Sequence[case_files.Case]
) -> list[str]:
    # Quantized weights are packed as they load, for the engine that the mobile runtime has.
    torch.backends.quantized.engine = "qnnpack"
    path, settings, copies = source.path, options.quantization, _Copies(source)
    methods = copies.methods
    kept = _kept_methods(path, methods, options.preserved_methods, options.optimize)
    notes = []
    if options.optimize and copies.is_training:
        notes.append("saved in training mode; converted in eval mode.")

    calibration = case_files.read_cases(settings.calibration) if settings else []
    references = []
    if not cases and case_files.methods_with_bundled_inputs(methods):
        cases = _bundled_cases(path, copies.take())
    _check_called_methods(path, [*cases, *calibration], methods, kept)
    if cases := cases or calibration:
        references = run_source(path, _in_mode(copies.take(), options), cases)

    def freeze() -> FrozenModel:
        return FrozenModel(copies.take(), kept)

    saved, quantizer = folder / "model.ptl", None
    try:
        quantizer = Quantizer(path, settings, freeze, calibration) if settings else None
        module = _optimized(path, freeze(), quantizer) if options.optimize else None
    except (DynamicModuleError, RuntimeError, IndexError, ValueError) as error:
        if settings:
            cause = f"it cannot be quantized, because {cause_of(error)}"
            raise InputError(path, cause, "remove `quantize`.") from error
        notes.append(f"converted without optimizing, because {cause_of(error)}.")
        module, kept = None, methods
    if module is None:
        module = _as_it_is(_in_mode(copies.take(), options))
    _save(source, module, saved)
    del module
    gc.collect()

    if quantizer:
        quantizer.judge(saved, source.file.stat().st_size, references)
        notes += quantizer.notes
    else:
        verify(path, saved, references)
    if options.cases_out:
        ran = (replace(r.case, expected=r.case.expected or (r.result,)) for r in references)
        case_files.write_cases(options.cases_out, ran)
    saved.replace(out)

    if dropped := [m for m in methods if m not in kept and not m.startswith("_")]:
        notes.append(
            f"dropped these methods: {', '.join(sorted(dropped))}. "
            "To keep one, name it in `preserved_methods`."
        )
    return notes


def _in_mode(module: torch.jit.ScriptModule, options: Options) -> torch.jit.ScriptModule:
    return module.eval() if options.optimize else module


def _optimized(
    path: str, model: FrozenModel, quantizer: Quantizer | None
) -> torch.jit.ScriptModule:
    gc.collect()  # This frees the module that was frozen.
    refuse_fixed_training(path, model)
    prepack_layers(model, quantizer.quantize(model) if quantizer else find_layers(model))
    return model.module()


def _as_it_is(module: torch.jit.ScriptModule) -> torch.jit.ScriptModule:
    if not has_hooks(module._c):
        return module
    return torch.jit._recursive.wrap_cpp_module(with_hooks_inlined(module._c))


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


def _save(source: Source, module: torch.jit.ScriptModule, path: Path) -> None:
    raw = path.with_name("raw.ptl")
    try:
        module._save_for_lite_interpreter(str(raw), _extra_files=source.extra_files)
    except RuntimeError as error:
        raise InputError(
            source.path,
            f"the lite interpreter cannot run it: {cause_of(error)}",
            'change that part of the model, or run the .pt itself with `runtime = "jit"`.',
        ) from error
    with raw.open("rb") as archive, path.open("wb") as result:
        copy_reproducibly(archive, result)
    raw.unlink()
