"""Operators that take and give int8 tensors, whose scales come from calibration.

Each function adds its nodes at the graph's insertion point.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from ptconvert.graph import insert, insert_node, kinds
from ptconvert.layers import Bounds, Layer
from ptconvert.quantized.calibration import Scale
from ptconvert.quantized.sites import ADDS, HARDSWISHES
from ptconvert.quantized.weights import Weights

_QUINT8 = 13  # How a graph writes the dtype.
_RESHAPES = kinds("aten", "flatten reshape view")


@dataclass(frozen=True)
class Int8:
    """An int8 tensor in a graph. An image has four dimensions."""

    value: torch.Value
    scale: Scale
    is_image: bool = False


def quantize(graph: torch.Graph, x: torch.Value, scale: Scale) -> Int8:
    value = insert(graph, "aten::quantize_per_tensor", x, scale.step, scale.zero_point, _QUINT8)
    return Int8(value, scale)


def dequantize(graph: torch.Graph, x: Int8) -> torch.Value:
    """QNNPACK's results are channels-last, which float code and the caller do not expect."""
    return insert(graph, "aten::contiguous", insert(graph, "aten::dequantize", x.value))


def run_layer(layer: Layer, x: Int8, scale: Scale, weights: Weights) -> Int8:
    """Every use of a layer gets its own packed form, since QNNPACK packs for one pair of scales."""
    graph, shape, weight = layer.graph, layer.geometry, layer.scaled_weight()
    # The bias is held in 32 bits, in steps of the input's scale times the weight's.
    least = None if layer.bias is None else layer.bias.abs() / (x.scale.step * 2**30)
    output = scale.step, scale.zero_point
    if shape is None:
        packed = torch.ops.quantized.linear_prepack(weights.quantize(weight, least), layer.bias)
        y = insert(graph, "quantized::linear", x.value, packed, *output)
        return clamp(graph, Int8(y, scale), layer.bounds, is_in_range=True)
    is_1d = len(shape.stride) == 1
    packed = torch.ops.quantized.conv2d_prepack(
        weights.quantize(weight.unsqueeze(2) if is_1d else weight, least),
        layer.bias,
        [1] * is_1d + list(shape.stride),
        [0] * is_1d + list(shape.padding),
        [1] * is_1d + list(shape.dilation),
        shape.groups,
    )
    y = insert(graph, "aten::unsqueeze", x.value, 2) if is_1d else x.value
    y = insert(graph, "quantized::conv2d", y, packed, *output)
    y = insert(graph, "aten::squeeze", y, 2) if is_1d else y
    return clamp(graph, Int8(y, scale, not is_1d), layer.bounds, is_in_range=True)


def clamp(graph: torch.Graph, x: Int8, bounds: Bounds, is_in_range: bool = False) -> Int8:
    """`is_in_range` says that the scale was found after the clamp.

    Saturation then does the clamp's work, unless it excludes zero, which every scale covers.
    """
    low, high = bounds
    if is_in_range and (low or 0) <= 0 <= (high or 0):
        return x
    lowest, highest = ((end - x.scale.zero_point) * x.scale.step for end in (0, 255))
    limits = lowest if low is None else low, highest if high is None else high
    # QNNPACK's clamp scrambles a channels-last tensor, so it gets one whose last axis is channels.
    y = insert(graph, "aten::permute", x.value, [0, 2, 3, 1]) if x.is_image else x.value
    y = insert(graph, "aten::clamp", insert(graph, "aten::contiguous", y), *limits)
    return replace(x, value=insert(graph, "aten::permute", y, [0, 3, 1, 2]) if x.is_image else y)


def operands_of(node: torch.Node) -> list[torch.Value]:
    """Gives the tensors that must be int8 for `rescale` or `pass_on` to take a node."""
    if node.kind() in ADDS:
        return list(node.inputs())[:2]
    if node.kind() == "aten::cat":
        tensors = node.inputsAt(0)
        is_literal = tensors.node().kind() == "prim::ListConstruct" and len(tensors.uses()) == 1
        return list(tensors.node().inputs()) if is_literal else []
    return list(node.inputs())[:1]


def rescale(graph: torch.Graph, node: torch.Node, xs: list[Int8], scale: Scale) -> Int8 | None:
    """Runs a sum, a concatenation or a hardswish, whose result has a scale of its own."""
    kind, values, output = node.kind(), [x.value for x in xs], (scale.step, scale.zero_point)
    if kind in ADDS and node.inputsSize() == 3 and node.inputsAt(2).toIValue() == 1:
        if not all(2**-13 < x.scale.step / scale.step < 2**7 for x in xs):
            return None  # QNNPACK's limits, with a margin.
        y = insert(graph, "quantized::add", *values, *output)
    elif kind in HARDSWISHES and node.inputsSize() == 1:
        y = insert(graph, "quantized::hardswish", *values, *output)
    elif kind == "aten::cat" and node.inputsSize() == 2:
        listed = insert_node(graph, "prim::ListConstruct", values, [torch.ListType.ofTensors()])
        y = insert(graph, "quantized::cat", listed.output(), node.inputsAt(1), *output)
    else:
        return None
    return Int8(y, scale, xs[0].is_image)


def pass_on(
    graph: torch.Graph, node: torch.Node, x: Int8, is_constant: Callable[[torch.Value], bool]
) -> Int8 | None:
    """Runs a pooling or a change of shape, whose result has the scale of its input."""
    kind, settings = node.kind(), list(node.inputs())[1:]
    if kind in _RESHAPES and (kind != "aten::view" or settings[0].type().kind() == "ListType"):
        name = "aten::reshape" if kind == "aten::view" else kind
        return Int8(insert(graph, name, x.value, *settings), x.scale)
    if not x.is_image:
        return None
    if kind in ("aten::adaptive_avg_pool2d", "aten::_adaptive_avg_pool2d"):
        return replace(x, value=insert(graph, "aten::adaptive_avg_pool2d", x.value, *settings))
    if kind not in ("aten::mean", "aten::max_pool2d", "aten::avg_pool2d"):
        return None
    if not all(map(is_constant, settings)):
        return None
    first, *rest = (value.toIValue() for value in settings)
    if kind == "aten::mean":
        if len(rest) != 2 or rest[1] is not None or sorted(a % 4 for a in first or ()) != [2, 3]:
            return None
        y = insert(graph, "aten::adaptive_avg_pool2d", x.value, [1, 1])
        return Int8(y if rest[0] else insert(graph, "aten::flatten", y, 1), x.scale, rest[0])
    # QNNPACK refuses a window of one element, and is wrong about dilation and an average's padding.
    if kind == "aten::max_pool2d":
        _, _, dilation, _ = rest
        is_plain = set(dilation) == {1}
    else:
        _, padding, ceil_mode, _, divisor = rest
        is_plain = not (any(padding) or ceil_mode or divisor)
    if max(first) == 1 or not is_plain:
        return None
    return replace(x, value=insert(graph, kind, x.value, *settings))
