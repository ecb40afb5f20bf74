"""Calibrates, quantizes and judges a model, and tells its owner what happened."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptconvert.cases import Case
from ptconvert.freeze import FrozenModel
from ptconvert.layers import Layer
from ptconvert.quantized.calibration import calibrate
from ptconvert.quantized.errors import LayerErrors, relative_error
from ptconvert.quantized.rewrite import Rewriter, is_within, layer_name
from ptconvert.verify import Reference, check_expected, run_saved
from ptmobile.errors import InputError

MODES = ("dynamic_int8", "int8")
DEFAULT_MAX_ERROR = 0.2
_LAYERS_TO_BLAME = 5


@dataclass(frozen=True)
class Quantization:
    """The attributes of pt_mobile_model that say how to quantize."""

    mode: str
    calibration: Sequence[Path] = ()
    max_error: float = DEFAULT_MAX_ERROR
    keep_float: Sequence[str] = ()


class Quantizer:
    """`freeze` gives a new copy of the float model each time. `notes` fills as the work goes on."""

    def __init__(
        self,
        path: str,
        settings: Quantization,
        freeze: Callable[[], FrozenModel],
        calibration: Sequence[Case],
    ) -> None:
        self.notes: list[str] = []
        self._path = path
        self._settings = settings
        self._freeze = freeze
        self._ranges = calibrate(path, freeze(), calibration) if settings.mode == "int8" else None

    def quantize(self, model: FrozenModel) -> list[Layer]:
        """Rewrites the model, and gives the layers that are still to be packed in float."""
        rewriter = Rewriter(model, self._ranges, self._settings.keep_float)
        rewriter.run()
        for module in self._settings.keep_float:
            if not any(is_within(parameter, module) for parameter in rewriter.parameters):
                raise self._unknown_module(module, rewriter.parameters)
        if not rewriter.quantized:
            raise InputError(
                self._path,
                f"it has no layer to quantize{''.join(f'; {r}' for r in rewriter.left)}",
                "remove `quantize`, or change what stands in the way.",
            )
        for reason, layers in rewriter.left.items():
            self.notes.append(f"these layers stay in float, as {reason}: {', '.join(layers)}.")
        return rewriter.float_layers

    def judge(self, saved: Path, float_bytes: int, references: Sequence[Reference]) -> None:
        """Raises InputError unless the saved model loads, and is close enough to the float one."""
        for reference in references:
            check_expected(self._path, reference.case, reference.result)
        results = run_saved(self._path, saved, references)
        sizes = f"quantized from {float_bytes:,} to {saved.stat().st_size:,} bytes"
        if not references:
            self.notes.append(f"{sizes}. To measure the error, give `inputs`.")
            return
        errors = [relative_error(a, b.result) for a, b in zip(results, references, strict=True)]
        error, allowed = max(errors), self._settings.max_error
        if error <= allowed:
            self.notes.append(
                f"{sizes}, with an error of {error:.3g} (`max_error` is {allowed:g})."
            )
            return
        worst = references[errors.index(error)].case
        shadowed = LayerErrors(self._freeze(), self._ranges, self._settings.keep_float)
        layers = shadowed.measure(self._path, [reference.case for reference in references])
        blamed = ", ".join(f"{name} ({loss:.2g})" for name, loss in layers[:_LAYERS_TO_BLAME])
        more = ", give `calibration` more inputs like this one" if self._ranges else ""
        raise InputError(
            self._path,
            f"{sizes}, it has an error of {error:.3g} on {worst.origin}, where `max_error` is "
            f"{allowed:g}. The layers that lose most are {blamed}",
            f"name some of them in `keep_float`{more}, or raise `max_error`.",
        )

    def _unknown_module(self, module: str, parameters: Collection[str]) -> InputError:
        layers = list(dict.fromkeys(map(layer_name, parameters)))
        nearest = difflib.get_close_matches(module, layers, n=_LAYERS_TO_BLAME, cutoff=0)
        return InputError(
            self._path,
            f"`keep_float` names {module}, which is no layer and holds none",
            f"give a path as named_modules() does. The nearest are: {', '.join(nearest)}.",
        )
