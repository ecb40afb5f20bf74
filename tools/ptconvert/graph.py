"""Walks and rewrites TorchScript graphs."""

from __future__ import annotations

from collections.abc import Iterator

import torch

_Bounds = tuple[float | None, float | None]

_PREPACKED_RUNS = frozenset(
    f"prepacked::{layer}_clamp_run" for layer in ("conv2d", "conv2d_transpose", "linear")
)
_FIXED_BOUNDS: dict[str, _Bounds] = {"aten::relu": (0.0, None), "aten::relu6": (0.0, 6.0)}
_LINEAR = """
graph(%input, %weight, %bias):
    %output = aten::linear(%input, %weight, %bias)
    return (%output)"""
_PREPACKED_LINEAR = """
graph(%input, %weight, %bias):
    %unbounded : NoneType = prim::Constant()
    %packed : __torch__.torch.classes.xnnpack.LinearOpContext = prepacked::linear_clamp_prepack(
        %weight, %bias, %unbounded, %unbounded)
    %output = prepacked::linear_clamp_run(%input, %packed)
    return (%output)"""


def all_nodes(block: torch.Graph | torch.Block) -> Iterator[torch.Node]:
    """Gives every node, those in branches and loops included."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from all_nodes(inner)


def insert_prepacked_layers(graph: torch.Graph) -> None:
    """Replaces linear and convolution layers, and a clamp after each, with XNNPACK's.

    PyTorch's own passes fuse neither relu6 nor clamp, nothing into a transposed convolution, and
    nothing into a linear layer, which they pack before they look for its clamp.
    """
    torch._C._jit_pass_fuse_linear(graph)
    torch._C._jit_pass_custom_pattern_based_rewrite_graph(_LINEAR, _PREPACKED_LINEAR, graph)
    _fuse_clamps(graph)
    torch._C._jit_pass_insert_prepacked_ops(graph)
    _fuse_clamps(graph)


def _fuse_clamps(graph: torch.Graph) -> None:
    for run in [node for node in all_nodes(graph) if node.kind() in _PREPACKED_RUNS]:
        packed = run.inputsAt(1)
        pack = packed.node()
        uses = run.output().uses()
        if len(uses) != 1 or len(packed.uses()) != 1 or not pack.kind().endswith("_clamp_prepack"):
            continue
        clamp = uses[0].user
        bounds = _bounds(clamp)
        first_bound = pack.inputsSize() - 2
        is_unbounded = all(v.type().kind() == "NoneType" for v in list(pack.inputs())[first_bound:])
        # A clamp in an inner block may run many times, or not at all.
        in_same_block = any(node is clamp for node in run.owningBlock().nodes())
        if bounds is None or not is_unbounded or not in_same_block:
            continue
        with graph.insert_point_guard(pack):
            for position, bound in enumerate(bounds, first_bound):
                pack.replaceInput(position, graph.insertConstant(bound))
        clamp.output().replaceAllUsesWith(run.output())
        clamp.destroy()


def _bounds(node: torch.Node) -> _Bounds | None:
    """Gives the range that a node clamps its first input to, if that is a constant one."""
    kind = node.kind().removesuffix("_")
    if kind in _FIXED_BOUNDS:
        return _FIXED_BOUNDS[kind]
    if kind not in ("aten::hardtanh", "aten::clamp") or node.inputsSize() != 3:
        return None
    limits = list(node.inputs())[1:]
    if any(limit.node().kind() != "prim::Constant" for limit in limits):
        return None
    low, high = (limit.toIValue() for limit in limits)
    if not all(limit is None or isinstance(limit, int | float) for limit in (low, high)):
        return None
    if low is not None and high is not None and low >= high:  # XNNPACK refuses an empty range.
        return None
    return low, high
