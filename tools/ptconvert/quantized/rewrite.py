"""Decides for each step of a frozen model whether it runs in int8, and rewrites it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

import torch

from ptconvert.freeze import FrozenModel
from ptconvert.graph import remove, sole_reader
from ptconvert.layers import Layer, bounds_of
from ptconvert.quantized import dynamic, static
from ptconvert.quantized.calibration import Ranges
from ptconvert.quantized.sites import Site, find_sites
from ptconvert.quantized.static import Int8
from ptconvert.quantized.weights import Weights

_KEPT = "`keep_float` names them"
_OTHER_LAYERS = re.compile(
    r"aten::(linear|bilinear|_?conv(olution.*|(_transpose)?[123]d)|_?embedding(_bag)?|lstm.*|gru.*"
    r"|rnn_.*|_transformer_encoder_layer_fwd|_native_multi_head_attention)"
)


class Rewriter:
    """Quantizes a model. With no ranges, it leaves convolutions alone.

    An int8 result is always followed by its float form, which takes the place of the old result.
    A later step reads the int8 one where it can, and a float form that nothing reads is dead code.
    """

    def __init__(
        self, model: FrozenModel, ranges: Ranges | None, keep_float: Sequence[str]
    ) -> None:
        self.parameters: dict[str, None] = {}  # The weight of every layer, in order.
        self.quantized: set[str] = set()
        self.left: dict[str, dict[str, None]] = defaultdict(dict)  # Layers, by the reason.
        self.float_layers: list[Layer] = []
        self._model = model
        self._ranges = ranges
        self._keep_float = keep_float
        self._weights = Weights()
        self._int8: dict[torch.Value, Int8] = {}  # By their float forms.
        self._read_once: set[torch.Value] = set()
        self._layer_nodes: set[torch.Node] = set()

    def run(self) -> None:
        sites = find_sites(self._model)[::-1]
        self._layer_nodes = {site.node for site in sites if site.layer}
        while sites:
            site = sites.pop()
            name = self._name(site)
            with site.graph.insert_point_guard(site.node):
                result = self._between_layers(site) if name is None else self._layer(site, name)
                if isinstance(result, Int8):
                    result = [self._float_form(site, result)]
            if isinstance(result, list):
                self._finish(site, name, result)
            elif name is not None and result is not None:
                self.left[result][layer_name(name)] = None
                self.float_layers += [site.layer] if site.layer else []

    def _finish(self, site: Site, name: str | None, results: list[torch.Value]) -> None:
        if name is not None:
            self.quantized.add(layer_name(name))
        remove(site.nodes, results)

    def _float_form(self, site: Site, result: Int8) -> torch.Value:
        value = static.dequantize(site.graph, result)
        if sole_reader(site.nodes[-1]):
            self._read_once.add(value)
        if value in self._read_once or not self._model.can_change(site.output):
            self._int8[value] = result
        return value

    def _name(self, site: Site) -> str | None:
        """Gives the path of a layer's weight, or None for a step that is no layer."""
        if site.layer:
            name = site.layer.parameter
        elif _OTHER_LAYERS.fullmatch(site.node.kind()):
            inputs = list(site.node.inputs())
            weights = inputs[:1] if "embedding" in site.node.kind() else inputs[1:]
            unnamed = site.node.kind().removeprefix("aten::")
            name = next((self._model.names[v] for v in weights if v in self._model.names), unnamed)
        else:
            return None
        self.parameters[name] = None
        return name

    def _layer(self, site: Site, name: str) -> Int8 | list[torch.Value] | str:
        """Gives a layer's new results, or the reason why it stays in float."""
        if any(is_within(name, module) for module in self._keep_float):
            return _KEPT
        layer = site.layer
        if layer is None:
            return self._table_or_recurrent(site)
        if layer.geometry is None:
            has_neighbour = layer.input in self._int8 or (
                sole_reader(layer.nodes[-1]) in self._layer_nodes
            )
            ranges = self._ranges if has_neighbour else None
            if ranges and isinstance(result := self._calibrated(site, layer, ranges), Int8):
                return result
            rank = 2 if layer.input_index else self._model.ranks.get(site.node)  # addmm's is 1.
            return [dynamic.linear(layer, self._weights, rank)]
        if layer.geometry.transposed or len(layer.geometry.stride) == 3:
            return "transposed and 3-D convolutions are not quantized"
        if self._ranges is None:
            return 'convolutions need `quantize = "int8"`'
        return self._calibrated(site, layer, self._ranges)

    def _calibrated(self, site: Site, layer: Layer, ranges: Ranges) -> Int8 | str:
        seen = ranges.inputs[site.number]
        before, after = seen.scale(), ranges.outputs[site.number].scale()
        if not seen.ranks:
            return "no calibration input reaches them"
        if min(seen.ranks) < layer.weight.dim():
            return "their input has no batch dimension"
        if before is None or after is None:
            return "calibration gave them only zeros, or values that are not finite"
        padded = layer.padded_input(layer.input)
        x = self._int8.get(padded) or static.quantize(site.graph, padded, before)
        return static.run_layer(layer, x, after, self._weights)

    def _table_or_recurrent(self, site: Site) -> list[torch.Value] | str:
        kind, inputs = site.node.kind(), list(site.node.inputs())
        if kind == "aten::embedding":
            rewrite, weights = dynamic.embedding, inputs[:1]
        elif kind in dynamic.CELLS:
            rewrite, weights = dynamic.cell, inputs[2:]
        elif kind in dynamic.SEQUENCES:
            names = ("params", "has_biases", "num_layers", "bidirectional")
            rewrite, weights = dynamic.sequence, [site.node.namedInput(name) for name in names]
        elif kind == "aten::linear" or "conv" in kind:
            rewrite, weights = None, []
        else:
            return f"{kind} has no int8 form here"
        if not rewrite or not all(
            self._model.constant(v) and _is_float(v.toIValue()) for v in weights
        ):
            return "their weights are not constant, finite float32 values"
        if kind in dynamic.SEQUENCES and dynamic.has_projections(site.node):
            return "an LSTM with `proj_size` has no int8 form"
        return rewrite(site.graph, site.node, self._weights)

    def _between_layers(self, site: Site) -> Int8 | None:
        node, graph = site.node, site.graph
        operands = static.operands_of(node)
        if not self._ranges or not operands or not all(v in self._int8 for v in operands):
            return None
        xs = [self._int8[value] for value in operands]
        if node.kind() in ("aten::size", "aten::dim"):
            node.replaceInput(0, xs[0].value)
            return None
        if node.kind().endswith("_") and operands[0] not in self._read_once:
            return None  # Another reader must see the write.
        if site.number in self._ranges.outputs:
            scale = self._ranges.outputs[site.number].scale()
            y = static.rescale(graph, node, xs, scale) if scale else None
            return y and static.clamp(graph, y, site.bounds, is_in_range=True)
        if bounds := bounds_of(self._model, node):
            return static.clamp(graph, xs[0], bounds)
        return static.pass_on(graph, node, xs[0], self._model.constant)


def layer_name(parameter: str) -> str:
    """Gives the path of the module that has a parameter. The model's own keep their names."""
    return parameter.rpartition(".")[0] or parameter


def is_within(parameter: str, module: str) -> bool:
    return f"{parameter}.".startswith(f"{module}.")


def _is_float(value: object) -> bool:
    if isinstance(value, list):
        return all(map(_is_float, value))
    if not isinstance(value, torch.Tensor):
        return True
    return value.dtype == torch.float32 and value.numel() > 0 and bool(value.sum().isfinite())
