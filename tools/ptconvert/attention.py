"""Spells out the fused operators of nn.MultiheadAttention and nn.TransformerEncoderLayer.

They hide their linear layers, which could then be neither prepacked nor quantized.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import torch

from ptconvert.graph import is_constant, nodes_of, replace
from ptconvert.methods import inline_calls

_SOURCE = """
def heads_of(x: Tensor, width: int, heads: int):
    return x.reshape([x.size(0), x.size(1), heads, width // heads]).transpose(1, 2)

def attend(q: Tensor, k: Tensor, v: Tensor, width: int, heads: int, mask: Optional[Tensor],
           mask_type: Optional[int]):
    scaled = heads_of(q, width, heads) * float(width // heads) ** -0.5
    scores = torch.matmul(scaled, heads_of(k, width, heads).transpose(2, 3))
    if mask is None:
        weights = scores.softmax(3)
    else:
        weights = torch._masked_softmax(scores, mask.to(11), 3, mask_type)  # 11 is torch.bool.
    return torch.matmul(weights, heads_of(v, width, heads)).transpose(1, 2).flatten(2), weights

def _native_multi_head_attention(
        query: Tensor, key: Tensor, value: Tensor, width: int, heads: int, in_weight: Tensor,
        in_bias: Tensor, out_weight: Tensor, out_bias: Tensor, mask: Optional[Tensor],
        need_weights: bool, average: bool, mask_type: Optional[int]):
    if query is key and key is value:
        q, k, v = torch.linear(query, in_weight, in_bias).chunk(3, -1)
    else:
        q = torch.linear(query, in_weight[:width], in_bias[:width])
        k = torch.linear(key, in_weight[width:2 * width], in_bias[width:2 * width])
        v = torch.linear(value, in_weight[2 * width:], in_bias[2 * width:])
    mixed, weights = attend(q, k, v, width, heads, mask, mask_type)
    if average:
        weights = weights.sum([1]) / heads
    return torch.linear(mixed, out_weight, out_bias), weights

def _transformer_encoder_layer_fwd(
        x: Tensor, width: int, heads: int, in_weight: Tensor, in_bias: Tensor, out_weight: Tensor,
        out_bias: Tensor, use_gelu: bool, norm_first: bool, eps: float, gain1: Tensor,
        shift1: Tensor, gain2: Tensor, shift2: Tensor, weight1: Tensor, bias1: Tensor,
        weight2: Tensor, bias2: Tensor, mask: Optional[Tensor], mask_type: Optional[int]):
    y = torch.layer_norm(x, [width], gain1, shift1, eps) if norm_first else x
    q, k, v = torch.linear(y, in_weight, in_bias).chunk(3, -1)
    x = torch.linear(attend(q, k, v, width, heads, mask, mask_type)[0], out_weight, out_bias) + x
    if norm_first:
        y = torch.layer_norm(x, [width], gain2, shift2, eps)
    else:
        x = torch.layer_norm(x, [width], gain1, shift1, eps)
        y = x
    y = torch.linear(y, weight1, bias1)
    x = torch.linear(torch.gelu(y) if use_gelu else torch.relu(y), weight2, bias2) + x
    return (x if norm_first else torch.layer_norm(x, [width], gain2, shift2, eps),)
"""
_ATTENTION = "aten::_native_multi_head_attention"
_ENCODER_LAYER = "aten::_transformer_encoder_layer_fwd"


def spell_out_attention(graphs: Sequence[torch.Graph]) -> bool:
    """Tells whether it replaced any operator."""
    nodes = nodes_of(graphs)
    if any("nested" in node.kind() for _, node in nodes):
        return False  # Only the fused operators take nested tensors.
    fused = [(graph, node) for graph, node in nodes if _can_spell_out(node)]
    for graph, node in fused:
        with graph.insert_point_guard(node):
            (result,) = graph.insertGraph(_body(node.kind()), list(node.inputs()))
            outputs = list(result.node().inputs())
            if node.kind() == _ATTENTION and not node.namedInput("need_weights").toIValue():
                outputs[1] = graph.insertConstant(None)
        replace(node, *outputs)
    return bool(fused)


def _can_spell_out(node: torch.Node) -> bool:
    if node.kind() not in (_ATTENTION, _ENCODER_LAYER):
        return False
    if node.kind() == _ATTENTION and not is_constant(node.namedInput("need_weights")):
        return False
    weight = node.namedInput("qkv_weight").toIValue()
    return weight is not None and weight.dtype == torch.float32


@functools.cache
def _body(kind: str) -> torch.Graph:
    functions = torch.jit.CompilationUnit(_SOURCE)
    graph = getattr(functions, kind.removeprefix("aten::")).graph.copy()
    inline_calls(graph)
    return graph
