"""Moves the convolutions and linear layers of a frozen model to XNNPACK."""

from __future__ import annotations

import io
from collections.abc import Sequence

import torch

from ptconvert.freeze import FrozenModel
from ptconvert.graph import insert, kinds, nodes_of, remove
from ptconvert.layers import Geometry, Layer, find_layers
from ptconvert.packing import Packer
from ptconvert.simplify import DROPOUTS
from ptmobile.errors import InputError

_READ_STRIDES = kinds("aten", "view view_as view_as_complex as_strided stride is_contiguous")


def prepack(
    path: str, module: torch.jit.ScriptModule, methods: Sequence[str]
) -> torch.jit.ScriptModule:
    """Gives an optimized copy of a module, for inference, that has only the given methods."""
    model = FrozenModel(torch.jit.load(io.BytesIO(module.save_to_buffer())), methods)
    refuse_fixed_training(path, model)
    prepack_layers(model, find_layers(model))
    return model.module()


def refuse_fixed_training(path: str, model: FrozenModel) -> None:
    """Refuses layers that tracing fixed in training mode, where eval() cannot reach them."""
    for _, node in nodes_of(model.graphs):
        if node.kind() == "aten::batch_norm":
            has_statistics = not node.namedInput("running_mean").node().mustBeNone()
            fixed = has_statistics and node.namedInput("training").toIValue() is True
        elif node.kind() in DROPOUTS:
            # Some models drop values on purpose in eval mode too.
            drops = node.namedInput("p").toIValue() != 0
            fixed = model.was_training and drops and node.namedInput("train").toIValue() is True
        else:
            continue
        if fixed:
            raise InputError(
                path,
                f"it was traced in training mode, so {node.kind()} always acts as in training",
                "call model.eval() before torch.jit.trace, or set `optimize = False` to train it.",
            )


def prepack_layers(model: FrozenModel, layers: list[Layer]) -> None:
    """Packs each layer that XNNPACK accepts into a constant, and empties `layers`."""
    packer = Packer()
    reads_strides = any(node.kind() in _READ_STRIDES for _, node in nodes_of(model.graphs))
    layers.reverse()
    while layers:
        layer = layers.pop()  # This lets go of each weight as soon as a scaled one replaces it.
        with layer.graph.insert_point_guard(layer.nodes[0]):
            if layer.geometry is None:
                result = _run(layer, packer, "linear", layer.input, layer.scaled_weight())
            elif _suits_xnnpack(layer.geometry):
                result = _convolve(layer, layer.geometry, packer, reads_strides)
            elif layer.scale is not None:
                result = layer.insert_plain(layer.input)
            else:
                continue
        remove(layer.nodes, [result])


def _suits_xnnpack(shape: Geometry) -> bool:
    pairs = zip(shape.output_padding, shape.stride, strict=True)
    return len(shape.stride) <= 2 and all(extra < stride for extra, stride in pairs)


def _convolve(layer: Layer, shape: Geometry, packer: Packer, reads_strides: bool) -> torch.Value:
    graph, weight, x = layer.graph, layer.scaled_weight(), layer.padded_input(layer.input)
    is_1d = len(shape.stride) == 1
    if is_1d:
        weight, x = weight.unsqueeze(2), insert(graph, "aten::unsqueeze", x, -2)
    settings: list[object] = [[1] * is_1d + list(shape.stride), [0] * is_1d + list(shape.padding)]
    if shape.transposed:
        settings.append([0] * is_1d + list(shape.output_padding))
    settings += [[1] * is_1d + list(shape.dilation), shape.groups]
    name = "conv2d_transpose" if shape.transposed else "conv2d"
    y = _run(layer, packer, name, x, weight, *settings)

    # XNNPACK's result has the layout of the input. ATen's is always contiguous in one dimension,
    # and in two it is also channels-last if the weight is.
    if is_1d:
        y = insert(graph, "aten::squeeze", y, -2)
        return insert(graph, "aten::contiguous", y) if reads_strides else y
    if reads_strides and layer.weight.stride(1) == 1 and layer.weight.stride(3) > 1:
        y = insert(graph, "aten::contiguous", insert(graph, "aten::movedim", y, -3, -1))
        return insert(graph, "aten::movedim", y, -1, -3)
    return y


def _run(
    layer: Layer, packer: Packer, name: str, x: torch.Value, weight: torch.Tensor, *settings: object
) -> torch.Value:
    operator = getattr(torch.ops.prepacked, f"{name}_clamp_prepack")
    packed = packer.pack(operator, weight, layer.bias, *settings, *layer.bounds)
    return insert(layer.graph, f"prepacked::{name}_clamp_run", x, packed)
