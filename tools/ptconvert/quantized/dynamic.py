"""Layers with int8 weights that take and give float tensors, and so need no calibration.

Each function adds its nodes at the graph's insertion point, and gives the results.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch

from ptconvert.graph import insert, insert_node, kinds
from ptconvert.layers import UNBOUNDED, Layer
from ptconvert.quantized.weights import Weights

CELLS = kinds("aten", "lstm_cell gru_cell rnn_relu_cell rnn_tanh_cell")
SEQUENCES = kinds("aten", "lstm gru")
_QINT8 = 12  # How a graph writes the dtype.


def linear(layer: Layer, weights: Weights, rank: int | None) -> torch.Value:
    graph, x = layer.graph, layer.input
    packed = weights.dynamic_linear(layer.scaled_weight(), layer.bias)
    may_be_vector = rank is None or rank < 2  # QNNPACK refuses one.
    if may_be_vector:
        x = insert(graph, "aten::unsqueeze", x, 0)
    y = insert(graph, "quantized::linear_dynamic", x, packed)
    if may_be_vector:
        y = insert(graph, "aten::squeeze", y, 0)
    return y if layer.bounds == UNBOUNDED else insert(graph, "aten::clamp_", y, *layer.bounds)


def embedding(graph: torch.Graph, node: torch.Node, weights: Weights) -> list[torch.Value]:
    """Looks up int8 rows and their scales.

    PyTorch's int8 embedding has a format of its own, which a tied linear layer could not share.
    """
    table, indices = weights.quantize(node.inputsAt(0).toIValue()), node.inputsAt(1)
    integers = torch._empty_affine_quantized([0], scale=1.0, zero_point=0, dtype=torch.qint8)
    integers.set_(table.untyped_storage(), 0, table.shape, table.stride())
    scales = table.q_per_channel_scales().float().unsqueeze(1)
    rows = insert(graph, "aten::dequantize", insert(graph, "aten::embedding", integers, indices))
    return [insert(graph, "aten::mul_", rows, insert(graph, "aten::embedding", scales, indices))]


def cell(graph: torch.Graph, node: torch.Node, weights: Weights) -> list[torch.Value]:
    x, state, *parameters = node.inputs()
    arguments = _cell_arguments([value.toIValue() for value in parameters], weights)
    name = f"quantized::quantized_{node.kind().removeprefix('aten::')}_dynamic"
    return _call_like(graph, node, name, [x, state, *map(graph.insertConstant, arguments)])


def has_projections(node: torch.Node) -> bool:
    parameters, has_biases, layers, both_ways = (
        node.namedInput(name).toIValue()
        for name in ("params", "has_biases", "num_layers", "bidirectional")
    )
    return bool(len(parameters) != layers * (1 + both_ways) * (4 if has_biases else 2))


def sequence(graph: torch.Graph, node: torch.Node, weights: Weights) -> list[torch.Value]:
    """An LSTM or a GRU over a whole sequence, which may be packed."""
    parameters, biased = node.namedInput("params"), node.namedInput("has_biases")
    tensors, count = parameters.toIValue(), 4 if biased.toIValue() else 2
    make = torch.ops.quantized.make_quantized_cell_params_dynamic
    cells = [
        graph.insertConstant(make(*_cell_arguments(tensors[start : start + count], weights)))
        for start in range(0, len(tensors), count)
    ]
    listed = insert_node(graph, "prim::ListConstruct", cells, [torch.ListType(cells[0].type())])
    inputs = list(node.inputs())
    at = inputs.index(parameters)
    inputs[at : at + 2] = listed.output(), graph.insertConstant(True)
    if node.kind() == "aten::lstm":
        inputs += [graph.insertConstant(_QINT8), graph.insertConstant(True)]
    return _call_like(graph, node, node.kind().replace("::", "::quantized_"), inputs)


def _cell_arguments(parameters: Sequence[torch.Tensor | None], weights: Weights) -> list[object]:
    """Takes the input's and the state's weights, and their biases if there are any."""
    pairs = [
        (weight, torch.zeros(len(weight)) if bias is None else bias)
        for weight, bias in zip(parameters[:2], parameters[2:] or (None, None), strict=True)
        if weight is not None
    ]
    return [*(weights.dynamic_linear(*pair) for pair in pairs), *(bias for _, bias in pairs)]


def _call_like(
    graph: torch.Graph, node: torch.Node, kind: str, inputs: list[torch.Value]
) -> list[torch.Value]:
    return list(insert_node(graph, kind, inputs, [v.type() for v in node.outputs()]).outputs())
