"""Quantizes weights with a scale for each output channel, and keeps one copy of equal ones."""

from __future__ import annotations

import hashlib

import torch
from torch.ao.quantization.observer import PerChannelMinMaxObserver


class Weights:
    def __init__(self) -> None:
        self._seen: dict[tuple[bytes, torch.Size], torch.Tensor] = {}
        self._zeros: dict[int, torch.Tensor] = {}  # Layers of one width share their zero points.
        self._linear: dict[tuple[int, bytes], torch.ScriptObject] = {}

    def quantize(
        self, weight: torch.Tensor, least_scales: torch.Tensor | None = None
    ) -> torch.Tensor:
        """The result has the layout that QNNPACK keeps, so that packing makes no second copy."""
        observer = PerChannelMinMaxObserver(
            dtype=torch.qint8, qscheme=torch.per_channel_symmetric, quant_min=-127, quant_max=127
        )
        observer(weight)
        scales, zero_points = observer.calculate_qparams()
        zero_points = self._zeros.setdefault(len(scales), zero_points.long())
        if least_scales is not None:
            scales = scales.maximum(least_scales)
        result = torch.quantize_per_channel(
            weight.contiguous(), scales, zero_points, 0, torch.qint8
        )
        digest = hashlib.sha256(result.int_repr().numpy())
        digest.update(scales.numpy())
        if result.dim() == 4:
            result = result.contiguous(memory_format=torch.channels_last)
        return self._seen.setdefault((digest.digest(), result.shape), result)

    def dynamic_linear(self, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.ScriptObject:
        quantized = self.quantize(weight)
        key = id(quantized), b"" if bias is None else bias.numpy().tobytes()
        if key not in self._linear:
            self._linear[key] = torch.ops.quantized.linear_prepack(quantized, bias)
        return self._linear[key]
