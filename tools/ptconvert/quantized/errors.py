"""Measures what quantizing loses: in a model's results, and in each layer."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from ptconvert.cases import Case
from ptconvert.freeze import FrozenModel
from ptconvert.graph import after
from ptconvert.quantized import static
from ptconvert.quantized.calibration import Ranges
from ptconvert.quantized.probes import Probes
from ptconvert.quantized.rewrite import Rewriter, layer_name
from ptconvert.quantized.sites import Site


def relative_error(got: object, want: object) -> float:
    """Gives the norm of the error over the norm of `want`, for the output where that is largest."""
    if isinstance(got, dict) and isinstance(want, dict) and got.keys() == want.keys():
        got, want = [got[key] for key in want], list(want.values())
    if isinstance(got, list | tuple) and isinstance(want, list | tuple) and len(got) == len(want):
        return max(map(relative_error, got, want), default=0.0)
    if isinstance(got, int | float) and isinstance(want, int | float):
        got, want = torch.tensor(float(got)), torch.tensor(float(want))
    if not isinstance(got, torch.Tensor) or not isinstance(want, torch.Tensor):
        return 0.0 if type(got) is type(want) and got == want else math.inf
    return _tensor_error(got, want)


def _tensor_error(got: torch.Tensor, want: torch.Tensor) -> float:
    if got.shape != want.shape:
        return math.inf
    got, want = (t.dequantize() if t.is_quantized else t.to_dense() for t in (got, want))
    got, want = (t if t.is_complex() else t.double() for t in (got, want))
    differs = (got != want) & ~(got.isnan() & want.isnan())
    if not differs.any():
        return 0.0
    error = float((got - want)[differs].norm() / want[want.isfinite()].norm())
    return math.inf if math.isnan(error) else error


class LayerErrors(Rewriter):
    """Runs each int8 layer beside the float one, on the float one's input. It uses up the model."""

    def __init__(
        self, model: FrozenModel, ranges: Ranges | None, keep_float: Sequence[str]
    ) -> None:
        super().__init__(model, ranges, keep_float)
        self._probes = Probes(model)
        self._errors: dict[str, float] = {}

    def measure(self, path: str, cases: Sequence[Case]) -> list[tuple[str, float]]:
        """Gives the layers with their errors, from the largest down."""
        self.run()
        self._probes.run(path, cases)
        return sorted(self._errors.items(), key=lambda item: -item[1])

    def _float_form(self, site: Site, result: static.Int8) -> torch.Value:
        return static.dequantize(site.graph, result)

    def _finish(self, site: Site, name: str | None, results: list[torch.Value]) -> None:
        layer = layer_name(name or "")

        def watch(got: torch.Tensor, want: torch.Tensor) -> None:
            self._errors[layer] = max(self._errors.get(layer, 0.0), relative_error(got, want))

        with after(site.graph, site.nodes[-1]):
            self._probes.add(site.graph, watch, results[0], site.output)
