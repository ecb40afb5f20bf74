"""Works out how many dimensions tensors have, where that holds for every input.

Batch norm scales dimension 1, which is a layer's channel dimension only at one rank. The rank
follows from operators that fix it, and from checks such as `if x.dim() != 4: raise`.
"""

from __future__ import annotations

from collections import ChainMap

import torch

from ptconvert.graph import all_nodes, insert, is_constant, kinds, replace, sole_reader

_KEEP_RANK = kinds(
    "aten",
    """adaptive_avg_pool2d avg_pool2d batch_norm clone contiguous conv1d conv2d conv3d
    conv_transpose1d conv_transpose2d conv_transpose3d elu gelu hardsigmoid hardswish hardtanh
    layer_norm leaky_relu max_pool1d max_pool2d permute relu relu6 sigmoid silu tanh transpose""",
    in_place=True,
)
_BROADCAST = kinds("aten", "add sub mul div", in_place=True)
_CHANGE_RANK_IN_PLACE = kinds(
    "aten", "as_strided_ resize_ resize_as_ set_ set_data squeeze_ unsqueeze_"
)


class Ranks:
    """Finds the ranks in a graph, and answers the calls of `dim()` that it can.

    A `dim()` of a layer's result is asked of the layer's input, so that the layer can be fused.
    """

    def __init__(self, graph: torch.Graph) -> None:
        self.changed = False
        self.of_first_input: dict[torch.Node, int] = {}
        self._graph = graph
        self._origins: dict[torch.Value, torch.Value] = {}  # An earlier tensor of the same rank.
        if not any(map(_may_change_rank, all_nodes(graph))):
            self._block(graph, ChainMap())

    def _block(self, block: torch.Graph | torch.Block, known: ChainMap[torch.Value, int]) -> None:
        for node in list(block.nodes()):
            for inner in node.blocks():
                self._block(inner, known.new_child())
            if not node.inputsSize():
                continue
            kind, first = node.kind(), self._origin(node.inputsAt(0))
            if first in known:
                self.of_first_input[node] = known[first]
            if kind == "aten::dim":
                self._answer(node, first, known.get(first))
            elif kind == "prim::If":
                self._learn_from_check(node, known)
            elif kind in _KEEP_RANK or (kind == "aten::linear" and _rank(node.inputsAt(1)) == 2):
                self._origins[node.output()] = first
            elif (rank := self._rank_of_result(node, known)) is not None:
                known[node.output()] = rank

    def _origin(self, value: torch.Value) -> torch.Value:
        return self._origins.get(value, value)

    def _answer(self, dim: torch.Node, origin: torch.Value, rank: int | None) -> None:
        if rank is not None:
            with self._graph.insert_point_guard(dim):
                replace(dim, self._graph.insertConstant(rank))
            self.changed = True
        elif origin is not dim.input():
            with self._graph.insert_point_guard(dim):
                replace(dim, insert(self._graph, "aten::dim", origin))
            self.changed = True

    def _learn_from_check(self, branch: torch.Node, known: ChainMap[torch.Value, int]) -> None:
        test = branch.input().node()
        if test.kind() != "aten::ne" or test.inputsAt(0).node().kind() != "aten::dim":
            return
        rank = test.inputsAt(1).toIValue()
        if type(rank) is int and next(branch.blocks()).findNode("prim::RaiseException", False):
            known[self._origin(test.inputsAt(0).node().input())] = rank

    def _rank_of_result(self, node: torch.Node, known: ChainMap[torch.Value, int]) -> int | None:
        kind, inputs = node.kind(), list(node.inputs())
        if kind in ("aten::_convolution", "aten::convolution"):
            return _rank(inputs[1])
        if kind in ("aten::addmm", "aten::mm"):
            return 2
        if kind == "aten::flatten" and len(inputs) == 3 and inputs[2].toIValue() == -1:
            start = inputs[1].toIValue()
            return start + 1 if type(start) is int and start >= 0 else None
        if kind in ("aten::view", "aten::reshape") and inputs[1].type().kind() == "ListType":
            sizes = inputs[1].node()
            if sizes.kind() == "prim::ListConstruct" and sole_reader(sizes):
                return int(sizes.inputsSize())
            return len(inputs[1].toIValue()) if is_constant(inputs[1]) else None
        if kind in _BROADCAST and node.output().type().kind() == "TensorType":
            tensors = [value for value in inputs if value.type().kind() == "TensorType"]
            ranks = [known.get(self._origin(value), _rank(value)) for value in tensors]
            return None if None in ranks else max(rank or 0 for rank in ranks)
        return None


def _rank(value: torch.Value) -> int | None:
    is_tensor = is_constant(value) and value.type().kind() == "TensorType"
    return value.toIValue().dim() if is_tensor else None


def _may_change_rank(node: torch.Node) -> bool:
    kind = node.kind()
    if kind in _CHANGE_RANK_IN_PLACE:
        return True
    # An `out=` argument is resized.
    return kind.startswith("aten::") and "!) " in node.schema().partition("*, ")[2]
