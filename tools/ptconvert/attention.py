"""Spells out the fused operators of nn.MultiheadAttention and nn.TransformerEncoderLayer.

They hide their linear layers, which could then be neither prepacked nor quantized.
"""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ptconvert.graph import insert, insert_node, is_constant, nodes_of, replace
from ptconvert.methods import inline_calls

_ATTENTION = "aten::_native_multi_head_attention"
_ENCODER_LAYER = "aten::_transformer_encoder_layer_fwd"


def spell_out_attention(graphs: Sequence[torch.Graph]) -> bool:
    """Tells whether it replaced any operator."""
    nodes = nodes_of(graphs)
    makes_nested = any("_nested_tensor" in node.kind() for _, node in nodes)
    fused = [(graph, node) for graph, node in nodes if _can_spell_out(node)]
    for graph, node in fused:
        with graph.insert_point_guard(node):
            outputs = _unless_nested(graph, node) if makes_nested else _spelled_out(graph, node)
            if node.kind() == _ATTENTION and not node.namedInput("need_weights").toIValue():
                outputs[1] = graph.insertConstant(None)
        replace(node, *outputs)
    return bool(fused)


def _spelled_out(graph: torch.Graph, node: torch.Node) -> list[torch.Value]:
    (result,) = graph.insertGraph(_body(node.kind()), list(node.inputs()))
    return list(result.node().inputs())


def _unless_nested(graph: torch.Graph, node: torch.Node) -> list[torch.Value]:
    """Only the fused operators take nested tensors."""
    is_nested = insert(graph, "prim::is_nested", node.inputsAt(0))
    choice = insert_node(graph, "prim::If", [is_nested], [v.type() for v in node.outputs()])
    nested, plain = choice.addBlock(), choice.addBlock()
    with graph.insert_point_guard(nested):
        for output in graph.insertNode(graph.createClone(node, lambda value: value)).outputs():
            nested.registerOutput(output)
    with graph.insert_point_guard(plain):
        for output in _spelled_out(graph, node):
            plain.registerOutput(output)
    return list(choice.outputs())


def _can_spell_out(node: torch.Node) -> bool:
    if node.kind() not in (_ATTENTION, _ENCODER_LAYER):
        return False
    if node.kind() == _ATTENTION and not is_constant(node.namedInput("need_weights")):
        return False
    weight = node.namedInput("qkv_weight").toIValue()
    return weight is not None and weight.dtype == torch.float32


@functools.cache
def _body(kind: str) -> torch.Graph:
    graph = torch.jit.script(_attention if kind == _ATTENTION else _encoder_layer).graph.copy()
    inline_calls(graph)
    return graph


# What follows is compiled as TorchScript. The arguments are those of the fused operators.


def _heads_of(x: Tensor, width: int, heads: int) -> Tensor:
    return x.reshape([x.size(0), x.size(1), heads, width // heads]).transpose(1, 2)


def _attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    width: int,
    heads: int,
    mask: Tensor | None,
    mask_type: int | None,
) -> tuple[Tensor, Tensor]:
    scaled = _heads_of(q, width, heads) * float(width // heads) ** -0.5
    scores = torch.matmul(scaled, _heads_of(k, width, heads).transpose(2, 3))
    if mask is None:
        weights = scores.softmax(3)
    else:
        weights = torch._masked_softmax(scores, mask.to(torch.bool), 3, mask_type)
    return torch.matmul(weights, _heads_of(v, width, heads)).transpose(1, 2).flatten(2), weights


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None,
    need_weights: bool,
    average: bool,
    mask_type: int | None,
) -> tuple[Tensor, Tensor]:
    if query is key and key is value:
        q, k, v = functional.linear(query, in_weight, in_bias).chunk(3, -1)
    else:
        q = functional.linear(query, in_weight[:width], in_bias[:width])
        k = functional.linear(key, in_weight[width : 2 * width], in_bias[width : 2 * width])
        v = functional.linear(value, in_weight[2 * width :], in_bias[2 * width :])
    mixed, weights = _attend(q, k, v, width, heads, mask, mask_type)
    if average:
        weights = weights.sum([1]) / heads
    return functional.linear(mixed, out_weight, out_bias), weights


def _encoder_layer(
    x: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    gain1: Tensor,
    shift1: Tensor,
    gain2: Tensor,
    shift2: Tensor,
    weight1: Tensor,
    bias1: Tensor,
    weight2: Tensor,
    bias2: Tensor,
    mask: Tensor | None,
    mask_type: int | None,
) -> tuple[Tensor]:
    y = torch.layer_norm(x, [width], gain1, shift1, eps) if norm_first else x
    q, k, v = functional.linear(y, in_weight, in_bias).chunk(3, -1)
    x = (
        functional.linear(_attend(q, k, v, width, heads, mask, mask_type)[0], out_weight, out_bias)
        + x
    )
    if norm_first:
        y = torch.layer_norm(x, [width], gain2, shift2, eps)
    else:
        x = torch.layer_norm(x, [width], gain1, shift1, eps)
        y = x
    y = functional.linear(y, weight1, bias1)
    x = functional.linear(functional.gelu(y) if use_gelu else torch.relu(y), weight2, bias2) + x
    return (x if norm_first else torch.layer_norm(x, [width], gain2, shift2, eps),)
