"""Replaces the linear and convolution layers of a frozen graph with prepacked ones.

PyTorch's own pass replaces every such layer, also those that XNNPACK then refuses on the device. It
crashes on padding="same", and fuses a clamp only into plain convolutions.
"""

from __future__ import annotations

import torch

from ptconvert.graph import all_nodes, is_constant, replace

_Bounds = tuple[float | None, float | None]

# For each layer: its name in `prepacked::`, and the arguments that are packed, in order.
_LAYERS = {
    "aten::linear": ("linear", ("weight", "bias")),
    "aten::conv2d": ("conv2d", ("weight", "bias", "stride", "padding", "dilation", "groups")),
    "aten::conv_transpose2d": (
        "conv2d_transpose",
        ("weight", "bias", "stride", "padding", "output_padding", "dilation", "groups"),
    ),
}
_TAKE_NAMED_PADDING = ("aten::conv1d", "aten::conv2d", "aten::_convolution_mode")
_FIXED_BOUNDS: dict[str, _Bounds] = {"aten::relu": (0.0, None), "aten::relu6": (0.0, 6.0)}


def prepack_layers(graph: torch.Graph) -> None:
    """Packs each layer that XNNPACK accepts into a constant, with the clamp that follows it."""
    for node in [node for node in all_nodes(graph) if node.kind() in _TAKE_NAMED_PADDING]:
        _spell_out_padding(graph, node)
    torch._C._jit_pass_fuse_linear(graph)
    # This also turns the `_convolution` of traced models into conv2d and conv_transpose2d.
    torch._C._jit_pass_transform_conv1d_to_conv2d(graph)
    torch._C._jit_pass_constant_propagation(graph)
    for node in [node for node in all_nodes(graph) if node.kind() in _LAYERS]:
        _prepack(graph, node)
    torch._C._jit_pass_constant_propagation(graph)


def _spell_out_padding(graph: torch.Graph, conv: torch.Node) -> None:
    """Replaces the padding "same" or "valid" with numbers."""
    x, weight, bias, stride, padding, dilation, groups = conv.inputs()
    if not isinstance(padding.toIValue(), str) or not all(map(is_constant, (weight, dilation))):
        return
    kernel = weight.toIValue().shape[2:]
    totals = [0] * len(kernel)
    if padding.toIValue() == "same":
        steps = dilation.toIValue() * len(kernel)  # One number may stand for every dimension.
        totals = [step * (size - 1) for size, step in zip(kernel, steps, strict=False)]
    with graph.insert_point_guard(conv):
        if any(total % 2 for total in totals):  # The odd value goes at the end.
            ends = [amount for total in reversed(totals) for amount in (0, total % 2)]
            x = graph.insert("aten::constant_pad_nd", [x, graph.insertConstant(ends)])
        sides = graph.insertConstant([total // 2 for total in totals])
        arguments = [x, weight, bias, stride, sides, dilation, groups]
        replace(conv, graph.insert(f"aten::conv{len(kernel)}d", arguments))


def _prepack(graph: torch.Graph, layer: torch.Node) -> None:
    name, parameters = _LAYERS[layer.kind()]
    arguments = [layer.namedInput(parameter) for parameter in parameters]
    if not all(map(is_constant, arguments)):
        return
    uses = layer.output().uses()
    bounds = _bounds(uses[0].user, layer) if len(uses) == 1 else None
    limits = bounds or (None, None)
    pack = getattr(torch.ops.prepacked, f"{name}_clamp_prepack")
    try:
        pack(*(argument.toIValue() for argument in arguments), *limits)
    except RuntimeError:
        return  # XNNPACK refuses it, as it does float64, so it stays on ATen's kernel.
    with graph.insert_point_guard(layer):
        arguments += [graph.insertConstant(limit) for limit in limits]
        packed = graph.insert(f"prepacked::{name}_clamp_prepack", arguments)
        result = graph.insert(f"prepacked::{name}_clamp_run", [layer.inputsAt(0), packed])
    if bounds:
        replace(uses[0].user, result)
    replace(layer, result)


def _bounds(clamp: torch.Node, layer: torch.Node) -> _Bounds | None:
    """Gives the range of a clamp that can move into the layer whose output it alone reads."""
    kind = clamp.kind().removesuffix("_")
    if not any(node is clamp for node in layer.owningBlock().nodes()):
        return None  # In a loop, it would no longer give a new tensor each time.
    if kind in _FIXED_BOUNDS:
        return _FIXED_BOUNDS[kind]
    if kind not in ("aten::hardtanh", "aten::clamp") or clamp.inputsSize() != 3:
        return None
    limits = list(clamp.inputs())[1:]
    low, high = (limit.toIValue() for limit in limits)
    if not all(map(is_constant, limits)) or torch.Tensor in (type(low), type(high)):
        return None
    return low, high
