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
from ptconvert.methods import has_hooks
from ptconvert.prepack import prepack_layers, refuse_fixed_training
from ptconvert.source import Source, read_source
from ptconvert.verify import run_source, verify
from ptmobile.errors import InputError


@dataclass(frozen=True)
class Options:
    """The attributes of pt_mobile_model that say how to convert."""

    optimize: bool = True
    preserved_methods: Sequence[str] = ()
    cases_out: Path | None = None  # For the cases that ran, each with a result to expect.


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


def _convert(
    source: Source, out: Path, folder: Path, options: Options, cases: Sequence[case_files.Case]
) -> list[str]:
    """Each step frees its copy of the model before the next one loads its own."""
    # Quantized weights are packed as they load, for the engine that the mobile runtime has.
    torch.backends.quantized.engine = "qnnpack"
    notes = []
    module = source.load()
    methods = module._c._method_names()
    kept = _kept_methods(source.path, methods, options.preserved_methods, options.optimize)
    if options.optimize and is_training(module):
        notes.append("saved in training mode; converted in eval mode.")
    references = []
    if cases or case_files.methods_with_bundled_inputs(methods):
        if options.optimize:
            module.eval()
        cases = cases or _bundled_cases(source.path, module)
        _check_called_methods(source.path, cases, methods, kept)
        references = run_source(source.path, module, cases)
        del module
        gc.collect()
        module = source.load()  # Running it may have changed its state.

    saved = folder / "model.ptl"
    if options.optimize:
        try:
            model = FrozenModel(module, kept)
            del module
            gc.collect()
            refuse_fixed_training(source.path, model)
            prepack_layers(model)
            module = model.module()
            del model
        except (DynamicModuleError, RuntimeError, IndexError, ValueError) as error:
            notes.append(f"converted without optimizing, because {cause_of(error)}.")
            module, kept = _as_it_is(source.load().eval()), methods
    else:
        module = _as_it_is(module)
    _save(source, module, saved)
    del module
    gc.collect()
    verify(source.path, saved, references)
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
