"""Writes which operators each operator can call, as PyTorch's dependency graph.

`__BASE__` leads to what the runtime itself calls. Edges are those of every backend and platform.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ptmobile.catalog.index import load_index
from ptmobile.cli.output import add_output, as_json, write
from ptmobile.oplists import dump_dependency_graph
from ptmobile.selection.extra_edges import operator_graph


def configure(parser: ArgumentParser) -> None:
    add_output(parser)


def run(options: Namespace) -> None:
    graph = operator_graph(load_index())
    nodes = [
        {"name": caller, "depends": [{"name": name} for name in sorted(graph[caller])]}
        for caller in sorted(graph)
    ]
    write(as_json(nodes) if options.json else dump_dependency_graph(graph), options.out)
