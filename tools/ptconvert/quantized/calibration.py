"""Runs the float model on examples, to find the range of each tensor that may become int8."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.ao.quantization.observer import MinMaxObserver

from ptconvert.cases import Case
from ptconvert.freeze import FrozenModel
from ptconvert.graph import after
from ptconvert.quantized.probes import Probes
from ptconvert.quantized.sites import ADDS, HARDSWISHES, find_sites


@dataclass(frozen=True)
class Scale:
    """A byte `q` stands for `(q - zero_point) * step`."""

    step: float
    zero_point: int


class Range:
    """What one tensor held during calibration."""

    def __init__(self) -> None:
        self.ranks: set[int] = set()
        self._observer = MinMaxObserver(dtype=torch.quint8)
        self._is_ordinary = True

    def watch(self, tensor: torch.Tensor) -> None:
        self.ranks.add(tensor.dim())
        if tensor.dtype != torch.float32 or tensor.layout != torch.strided or tensor.is_nested:
            self._is_ordinary = False
        else:
            self._observer(tensor)

    def watch_operands(self, first: torch.Tensor, second: torch.Tensor) -> None:
        """The int8 sum does not broadcast."""
        self._is_ordinary &= not first.is_nested and first.shape == second.shape

    def scale(self) -> Scale | None:
        """Gives None for a tensor that was never seen, always zero, or not finite."""
        ends = torch.stack([self._observer.min_val, self._observer.max_val])
        if not (self._is_ordinary and ends.isfinite().all() and ends.any()):
            return None
        step, zero_point = self._observer.calculate_qparams()
        return Scale(float(step), int(zero_point))


@dataclass(frozen=True)
class Ranges:
    """The ranges of the layers' inputs and of the sites' results, by the site's number."""

    inputs: dict[int, Range]
    outputs: dict[int, Range]


def calibrate(path: str, model: FrozenModel, cases: Sequence[Case]) -> Ranges:
    """Uses up `model`."""
    probes, ranges = Probes(model), Ranges({}, {})
    for site in find_sites(model):
        kind, graph = site.node.kind(), site.graph
        if not site.layer and kind not in (*ADDS, *HARDSWISHES, "aten::cat"):
            continue
        if site.output.type().kind() != "TensorType":
            continue
        result = ranges.outputs[site.number] = Range()
        with graph.insert_point_guard(site.node):
            operands = [v for v in site.node.inputs() if v.type().kind() == "TensorType"]
            if site.layer:
                ranges.inputs[site.number] = Range()
                probes.add(graph, ranges.inputs[site.number].watch, site.layer.input)
            elif kind in ADDS and len(operands) == 2:
                probes.add(graph, result.watch_operands, *operands)
        with after(graph, site.nodes[-1]):
            probes.add(graph, result.watch, site.output)
    probes.run(path, cases)
    return ranges
