"""Finds the linear layers and convolutions of a frozen model, with what can be fused into them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import torch

from ptconvert.attributes import memory_of
from ptconvert.freeze import FrozenModel
from ptconvert.graph import insert, kinds, nodes_of, sole_reader

Bounds = tuple[float | None, float | None]
UNBOUNDED: Bounds = (None, None)

_CONVOLUTION = re.compile(r"aten::(conv(_transpose)?[123]d|_?convolution|_convolution_mode)")
_CLAMPS = kinds("aten", "hardtanh clamp clamp_min clamp_max")
_SCALAR_DTYPES = (torch.float64, torch.int64)  # What tracing makes of Python's numbers.
_FIXED_BOUNDS: dict[str, Bounds] = {"aten::relu": (0.0, None), "aten::relu6": (0.0, 6.0)}


@dataclass(frozen=True)
class Geometry:
    """How a convolution moves over its input. Each tuple has a number for each dimension."""

    transposed: bool
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    output_padding: tuple[int, ...]
    groups: int
    end_padding: tuple[int, ...]  # What padding="same" adds at the end only, for an even kernel.


@dataclass
class Layer:
    """A layer with constant float32 weights. It is linear if it has no geometry."""

    graph: torch.Graph
    nodes: list[torch.Node]  # The layer's own node, then those that are fused into it.
    input_index: int
    parameter: str  # The path of its weight in the model.
    weight: torch.Tensor
    bias: torch.Tensor | None
    geometry: Geometry | None = None
    scale: torch.Tensor | None = None  # A factor for each channel, which is not yet in `weight`.
    bounds: Bounds = UNBOUNDED

    @property
    def input(self) -> torch.Value:
        return self.nodes[0].inputsAt(self.input_index)

    @property
    def channels(self) -> int:
        if self.geometry and self.geometry.transposed:
            return int(self.weight.size(1)) * self.geometry.groups
        return int(self.weight.size(0))

    def scaled_weight(self) -> torch.Tensor:
        if self.scale is None:
            return self.weight
        scale, ones = self.scale.float(), [1] * (self.weight.dim() - 2)
        if self.geometry and self.geometry.transposed:
            groups = self.weight.unflatten(0, (self.geometry.groups, -1))
            return (groups * scale.view(len(groups), 1, -1, *ones)).flatten(0, 1)
        return self.weight * scale.view(-1, 1, *ones)

    def padded_input(self, x: torch.Value) -> torch.Value:
        if not self.geometry or not any(self.geometry.end_padding):
            return x
        ends = [amount for end in reversed(self.geometry.end_padding) for amount in (0, end)]
        return insert(self.graph, "aten::constant_pad_nd", x, ends)

    def insert_plain(self, x: torch.Value) -> torch.Value:
        """Computes the layer with ATen's operators, at the graph's insertion point."""
        arguments: list[object] = [self.padded_input(x), self.scaled_weight(), self.bias]
        name = "linear"
        if shape := self.geometry:
            name = f"conv{'_transpose' * shape.transposed}{len(shape.stride)}d"
            arguments += [list(shape.stride), list(shape.padding)]
            if shape.transposed:
                arguments += [list(shape.output_padding), shape.groups, list(shape.dilation)]
            else:
                arguments += [list(shape.dilation), shape.groups]
        y = insert(self.graph, f"aten::{name}", *arguments)
        return y if self.bounds == UNBOUNDED else insert(self.graph, "aten::clamp", y, *self.bounds)


def find_layers(model: FrozenModel) -> list[Layer]:
    """Gives the layers in the order of their nodes. It changes no graph."""
    finder = _Finder(model)
    nodes = nodes_of(model.graphs)
    layers = [finder.layer(graph, node, may_scale=True) for graph, node in nodes]
    # Scaling a weight that something else reads differently would store it twice.
    readings: dict[Hashable, set[bytes | None]] = defaultdict(set)
    for (_, node), layer in zip(nodes, layers, strict=True):
        scale = layer.scale.numpy().tobytes() if layer and layer.scale is not None else None
        for value in node.inputs():
            if value.type().kind() == "TensorType":
                for key in memory_of(value.toIValue()):
                    readings[key].add(scale)
    for index, layer in enumerate(layers):
        if layer and any(len(readings[key]) > 1 for key in memory_of(layer.weight)):
            layers[index] = finder.layer(*nodes[index], may_scale=False)
    return [layer for layer in layers if layer]


def bounds_of(model: FrozenModel, clamp: torch.Node) -> Bounds | None:
    """Gives the constant range that a node clamps its input to, if that is what it does."""
    kind = clamp.kind().removesuffix("_")
    if kind in _FIXED_BOUNDS and clamp.inputsSize() == 1:
        return _FIXED_BOUNDS[kind]
    if kind not in _CLAMPS or not all(map(model.constant, list(clamp.inputs())[1:])):
        return None
    limits = [value.toIValue() for value in list(clamp.inputs())[1:]]
    if kind in ("aten::hardtanh", "aten::clamp") and len(limits) == 2:
        low, high = limits
    elif kind in ("aten::clamp_min", "aten::clamp_max") and len(limits) == 1:
        low, high = (*limits, None) if kind == "aten::clamp_min" else (None, *limits)
    else:
        return None
    if not {type(low), type(high)} <= {int, float, type(None)} or low is high is None:
        return None
    ends = torch.tensor([-torch.inf if low is None else low, torch.inf if high is None else high])
    if not ends[0] < ends[1] or any(abs(end or 0) > 1e38 for end in (low, high)):
        return None  # XNNPACK wants a range of float32 values that is not empty.
    return (None if low is None else float(low)), (None if high is None else float(high))


class _NotConstantError(Exception):
    pass


class _Finder:
    def __init__(self, model: FrozenModel) -> None:
        self._model = model

    def layer(self, graph: torch.Graph, node: torch.Node, may_scale: bool) -> Layer | None:
        try:
            layer = self._bare_layer(graph, node)
        except _NotConstantError:
            return None
        if layer is None or not _is_ordinary(layer):
            return None
        while reader := sole_reader(layer.nodes[-1]):
            try:
                if bounds := bounds_of(self._model, reader):
                    layer.bounds = bounds
                    layer.nodes.append(reader)
                if bounds or not self._fuse_affine(layer, reader, may_scale):
                    break
            except _NotConstantError:
                break
        return layer

    def _value(self, value: torch.Value) -> Any:
        if not self._model.constant(value):
            raise _NotConstantError
        return value.toIValue()

    def _named(self, node: torch.Node, name: str) -> Any:
        return self._value(node.namedInput(name))

    def _bare_layer(self, graph: torch.Graph, node: torch.Node) -> Layer | None:
        kind, inputs = node.kind(), list(node.inputs())
        index, bias, geometry = 0, None, None
        if kind == "aten::linear" and len(inputs) == 3:
            weight, bias = map(self._value, inputs[1:])
        elif kind in ("aten::matmul", "aten::mm") and len(inputs) == 2:
            weight = _transposed(self._value(inputs[1]))
        elif kind == "aten::addmm" and len(inputs) == 5:
            if self._value(inputs[3]) != 1 or self._value(inputs[4]) != 1:
                return None
            index, weight, bias = 1, _transposed(self._value(inputs[2])), self._value(inputs[0])
        elif _CONVOLUTION.fullmatch(kind) and "!" not in node.schema():
            weight, bias = map(self._value, inputs[1:3])
            if not (geometry := self._geometry(node, tuple(weight.shape[2:]))):
                return None
        else:
            return None
        source = inputs[index + 1]
        parameter = self._model.names.get(source) or f"{source.debugName()}.weight"
        return Layer(graph, [node], index, parameter, weight, bias, geometry)

    def _geometry(self, node: torch.Node, kernel: tuple[int, ...]) -> Geometry | None:
        kind, count = node.kind(), len(kernel)
        if not 1 <= count <= 3 or (kind.endswith("d") and int(kind[-2]) != count):
            return None

        def each(name: str) -> tuple[int, ...]:
            numbers = tuple(self._named(node, name))
            return numbers * count if len(numbers) == 1 else numbers

        general = kind.endswith("convolution")
        transposed = self._named(node, "transposed") if general else "transpose" in kind
        stride, dilation, zeros = each("stride"), each("dilation"), (0,) * count
        padding, ends = zeros, zeros
        named_padding = self._named(node, "padding")
        if named_padding == "same" and set(stride) == {1} and len(dilation) == count:
            totals = [step * (size - 1) for size, step in zip(kernel, dilation, strict=True)]
            padding, ends = tuple(t // 2 for t in totals), tuple(t % 2 for t in totals)
        elif not isinstance(named_padding, str):
            padding = each("padding")
        elif named_padding != "valid":
            return None
        extra = each("output_padding") if transposed else zeros
        groups = self._named(node, "groups")
        if {len(stride), len(padding), len(dilation), len(extra)} != {count}:
            return None
        if min(*stride, *dilation, groups) < 1 or min(*padding, *extra) < 0:
            return None
        return Geometry(transposed, stride, padding, dilation, extra, groups, ends)

    def _fuse_affine(self, layer: Layer, node: torch.Node, may_scale: bool) -> bool:
        """Fuses a node that multiplies each channel by a constant, or adds one to it."""
        affine = self._batch_norm(layer, node) or self._arithmetic(layer, node)
        if not affine:
            return False
        scale, shift = affine
        if scale is not None and not (may_scale and scale.all()):
            return False
        bias = torch.zeros(layer.channels) if layer.bias is None else layer.bias
        bias = (bias.double() * (1 if scale is None else scale) + shift).float()
        if scale is not None and layer.scale is not None:
            scale = scale * layer.scale
        if scale is not None:
            largest = max(abs(float(end)) for end in layer.weight.aminmax())
            if not (scale * max(largest, 1)).float().isfinite().all():
                return False
        if not bias.isfinite().all():
            return False
        layer.bias, layer.scale = bias, layer.scale if scale is None else scale
        layer.nodes.append(node)
        return True

    def _batch_norm(
        self, layer: Layer, node: torch.Node
    ) -> tuple[torch.Tensor | None, torch.Tensor] | None:
        if node.kind() != "aten::batch_norm" or self._model.ranks.get(node) != layer.weight.dim():
            return None
        gain, shift, mean, variance, training, _, eps = map(self._value, list(node.inputs())[1:8])
        if training or mean is None or variance is None:
            return None
        given = [t for t in (gain, shift, mean, variance) if t is not None]
        if any(t.dtype != torch.float32 or t.shape != (layer.channels,) for t in given):
            return None
        scale = (variance.double() + eps).rsqrt() * (1 if gain is None else gain)
        return scale, (0 if shift is None else shift) - mean * scale

    def _arithmetic(
        self, layer: Layer, node: torch.Node
    ) -> tuple[torch.Tensor | None, torch.Tensor] | None:
        kind, inputs = node.kind().removesuffix("_"), list(node.inputs())
        if kind in ("aten::add", "aten::sub") and len(inputs) == 3:
            if self._value(inputs[2]) != 1:
                return None
        elif kind not in ("aten::mul", "aten::div") or len(inputs) != 2:
            return None
        is_first = inputs[0] is layer.nodes[-1].output()
        if not is_first and node.kind() not in ("aten::add", "aten::mul"):
            return None
        other = self._value(inputs[1 if is_first else 0])
        if type(other) in (int, float):
            other = torch.tensor(other, dtype=torch.float64)
        if not isinstance(other, torch.Tensor) or other.layout != torch.strided:
            return None
        if other.dtype != torch.float32 and (other.dim() or other.dtype not in _SCALAR_DTYPES):
            return None
        after_channels = layer.weight.dim() - 2
        least_rank = self._model.ranks.get(node, 0) if is_first else 0
        by_channel = other.dim() > after_channels and (
            other.size(-1 - after_channels) == other.numel() == layer.channels
        )
        if other.dim() > max(least_rank, after_channels + 1):
            return None  # Broadcasting could add a dimension.
        if not by_channel and other.numel() != 1:
            return None
        values = other.double().flatten().expand(layer.channels)
        if kind in ("aten::add", "aten::sub"):
            return None, values if kind == "aten::add" else -values
        return (values.clone() if kind == "aten::mul" else 1 / values), torch.zeros(())


def _transposed(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.dim() != 2 or matrix.layout != torch.strided:
        raise _NotConstantError
    return matrix.t()


def _is_ordinary(layer: Layer) -> bool:
    """Tells whether the weights are finite float32 values in shapes that suit each other."""
    weight, bias = layer.weight, layer.bias
    tensors = [weight] if bias is None else [weight, bias]
    if any(t.dtype != torch.float32 or t.layout != torch.strided or not t.numel() for t in tensors):
        return False
    if weight.size(0) % layer.geometry.groups if layer.geometry else weight.dim() != 2:
        return False
    return (bias is None or bias.shape == (layer.channels,)) and bool(weight.sum().isfinite())
