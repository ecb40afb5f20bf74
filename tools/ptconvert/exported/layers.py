"""Gives back the layers that run_decompositions took apart.

The converter prepacks and quantizes linear layers and convolutions, and the runtime has fast paths
for norms, pooling and attention. Both know these only by their high-level operators.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from ptconvert.exported.program import (
    SAME,
    Memory,
    Node,
    Program,
    Value,
    all_blocks,
    all_nodes,
    used_values,
    values_in,
)

_END = 2**63 - 1
_REPEATS_OR_RESHAPES = (SAME, "aten::expand", "aten::view", "aten::_unsafe_view", "aten::clone")
_PRODUCTS = {
    "aten::addmm": ("mat1", "mat2"),
    "aten::bmm": ("self", "mat2"),
    "aten::matmul": ("self", "other"),
    "aten::mm": ("self", "mat2"),
}


def drop_gradients(program: Program) -> None:
    """Removes what matters only to training."""
    for node in all_nodes(program.body):
        if node.op == "aten::detach":
            node.op = SAME


def restore_layers(program: Program) -> None:
    memory = Memory(program.body)
    used = used_values(program)
    changing = {*memory.last_write, *program.updates}
    weights = {value for value in program.stored if value not in changing}
    for block in list(all_blocks(program.body)):
        nodes: list[Node] = []
        for node in block.nodes:
            if node.op in _PRODUCTS:
                nodes += _restore_linear(node, weights)
            elif used.isdisjoint(values_in(node.outputs[1:])):
                _restore(node)
            nodes.append(node)
        block.nodes = nodes
    if not memory.last_write:
        _drop_copies(program, memory)
        for node in all_nodes(program.body):
            _restore_silu(node)
            _restore_select_scatter(node)


def _restore(node: Node) -> None:
    """Rewrites a node of which only the first result is read."""
    args = node.args
    match node.op:
        case "aten::convolution":
            rank = len(args["weight"].sizes) - 2
            if args.pop("transposed"):
                node.op = f"aten::conv_transpose{rank}d" + (".input" if rank > 1 else "")
            else:
                node.op = f"aten::conv{rank}d"
                del args["output_padding"]
        case "aten::_native_batch_norm_legit_no_training":
            node.become("aten::batch_norm", **args, training=False, cudnn_enabled=False)
        case "aten::native_layer_norm":
            node.become("aten::layer_norm", **args)
        case "aten::native_group_norm":
            kept = {name: args[name] for name in ("input", "weight", "bias", "eps")}
            node.become("aten::group_norm", **kept, num_groups=args["group"])
        case "aten::_softmax" | "aten::_log_softmax" if not args["half_to_float"]:
            node.become(f"aten::{node.op[7:]}.int", self=args["self"], dim=args["dim"])
        case "aten::max_pool2d_with_indices" | "aten::max_pool3d_with_indices":
            node.become(node.op.removesuffix("_with_indices"), **args)
        case "aten::_adaptive_avg_pool2d":
            node.op = "aten::adaptive_avg_pool2d"
        case "aten::_scaled_dot_product_flash_attention_for_cpu":
            # This operator takes a mask together with `is_causal`; the high-level one does not.
            if not (args.get("is_causal") and args.get("attn_mask")):
                grouped = args["query"].sizes[1] != args["key"].sizes[1]
                node.become("aten::scaled_dot_product_attention", **args, enable_gqa=grouped)
        case "aten::slice.Tensor" if _is_whole(node):
            node.become(SAME, self=args["self"])


def _restore_silu(node: Node) -> None:
    if node.op == "aten::mul.Tensor" and isinstance(node.args["other"], Value):
        x, gate = node.args["self"], node.args["other"].node
        if gate and gate.op == "aten::sigmoid" and gate.first is x and x.dtype.is_floating_point:
            node.become("aten::silu", self=x)


def _restore_select_scatter(node: Node) -> None:
    """Finds `where(arange(n).view(shape) == index, row.unsqueeze(dim).expand_as(x), x)`."""
    if node.op != "aten::where.self":
        return
    mask = _made_by(node.args["condition"], "aten::eq.Scalar", "aten::view", "aten::arange")
    rows = _made_by(node.args["self"], "aten::expand", "aten::unsqueeze")
    whole = node.args["other"]
    if not (mask and rows and isinstance(whole, Value)):
        return
    (test, shaped, counted), row = mask, rows[1].first
    index, rank = test.args["other"], len(whole.sizes)
    dim = rows[1].args["dim"] % max(rank, 1)
    if (
        counted.args.get("start", 0) == 0
        and counted.args.get("step", 1) == 1
        and type(index) is int
        and row.dtype == whole.dtype
        and row.sizes == whole.sizes[:dim] + whole.sizes[dim + 1 :]
        and isinstance(whole.sizes[dim], int)
        and index in range(int(whole.sizes[dim]))
        and shaped.outputs[0].sizes
        == tuple(n if d == dim else 1 for d, n in enumerate(whole.sizes))
        and node.outputs[0].sizes == whole.sizes
    ):
        node.become("aten::select_scatter", self=whole, src=row, dim=dim, index=index)


def _made_by(value: Any, *ops: str) -> list[Node] | None:
    """Gives the chain of nodes that made a value, last first, if it calls these operators."""
    chain = []
    for op in ops:
        node = value.node if isinstance(value, Value) else None
        if not node or op not in (node.op, node.op.partition(".")[0]):
            return None
        chain.append(node)
        value = node.first
    return chain


def _is_whole(node: Node) -> bool:
    args = node.args
    return not args.get("start") and args.get("end") in (None, _END) and args.get("step", 1) == 1


def _restore_linear(node: Node, weights: set[Value]) -> Iterator[Node]:
    """Turns a product with a stored matrix into `linear`. Gives the nodes that must precede it."""
    x, matrix = (node.args[name] for name in _PRODUCTS[node.op])
    shape = matrix.sizes[-2:]
    while matrix.node and matrix.node.op in _REPEATS_OR_RESHAPES:
        if matrix.node.first.sizes[-2:] != shape or node.op == "aten::matmul":
            break
        matrix = matrix.node.first
    transposed = matrix.node is not None and _is_transpose(matrix.node)
    weight = matrix.node.first if transposed else matrix
    if len(matrix.sizes) != 2 or not weight.dtype.is_floating_point:
        return
    if not (weight in weights or (transposed and _is_part_of(weight, weights))):
        return
    bias = node.args["self"] if node.op == "aten::addmm" else None
    scaled = node.args.get("alpha", 1) != 1 or node.args.get("beta", 1) != 1
    if scaled or (bias and bias.sizes != shape[1:]):
        return
    if not transposed:
        weight = Value(torch.Tensor, matrix.dtype, shape[::-1], matrix.strides[::-1])
        yield Node("aten::t", {"self": matrix}, [weight], node.module)
    node.become("aten::linear", input=x, weight=weight, bias=bias)


def _is_part_of(value: Value, weights: set[Value]) -> bool:
    """Tells whether a value is cut from a weight, as attention's projections often are."""
    cuts = (SAME, "aten::slice.Tensor", "aten::split.Tensor", "aten::split_with_sizes")
    while value.node and value.node.op in cuts:
        value = value.node.first
    return value in weights


def _is_transpose(node: Node) -> bool:
    match node.op:
        case "aten::t" | "aten::numpy_T" | "aten::mT":
            return True
        case "aten::permute":
            return [dim % 2 for dim in node.args["dims"]] == [1, 0]
        case "aten::transpose.int":
            return bool((node.args["dim0"] - node.args["dim1"]) % 2)
    return False


def _drop_copies(program: Program, memory: Memory) -> None:
    """Drops copies from a graph that writes to nothing. Each dropout layer leaves one."""
    results = [block.results for block in all_blocks(program.body)]
    leaving = {memory.owner(v) for v in values_in([*results, *program.updates.values()])}
    for node in all_nodes(program.body):
        if node.op != "aten::clone" or node.outputs[0] in leaving:
            continue
        if memory.owner(node.first) in program.updates:
            continue
        if node.args.get("memory_format") is torch.contiguous_format:
            node.become("aten::contiguous", self=node.first)
        elif node.first.strides == node.outputs[0].strides:
            node.become(SAME, self=node.first)
