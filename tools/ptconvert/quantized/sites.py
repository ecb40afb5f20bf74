"""Lists the steps of a frozen model, in an order that is the same each time it is frozen."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from ptconvert.freeze import FrozenModel
from ptconvert.graph import kinds, nodes_of, sole_reader
from ptconvert.layers import UNBOUNDED, Bounds, Layer, bounds_of, find_layers

ADDS = kinds("aten", "add", in_place=True)
HARDSWISHES = kinds("aten", "hardswish", in_place=True)


@dataclass
class Site:
    """One node, or a layer or a sum with the nodes that are fused into it."""

    number: int
    graph: torch.Graph
    nodes: list[torch.Node]
    layer: Layer | None = None
    bounds: Bounds = UNBOUNDED

    @property
    def node(self) -> torch.Node:
        return self.nodes[0]

    @property
    def output(self) -> torch.Value:
        return self.nodes[-1].outputsAt(0)


def find_sites(model: FrozenModel) -> list[Site]:
    layers = {layer.nodes[0]: layer for layer in find_layers(model)}
    sites: list[Site] = []
    fused: set[torch.Node] = set()
    for graph, node in nodes_of(model.graphs):
        if node in fused or node.kind() == "prim::Constant":
            continue
        site = Site(len(sites), graph, [node])
        if layer := layers.get(node):
            site.nodes, site.layer, site.bounds = layer.nodes, layer, layer.bounds
        reader = sole_reader(node) if node.kind() in ADDS else None
        if reader and (bounds := bounds_of(model, reader)):
            site.nodes, site.bounds = [node, reader], bounds
        fused.update(site.nodes)
        sites.append(site)
    return sites
