"""Closes needs over the operator index, and writes the selection and the plan."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog.index import load_index
from ptmobile.needs.need import load_needs
from ptmobile.oplists import dump_op_list
from ptmobile.selection import checks
from ptmobile.selection.contents import selection_list
from ptmobile.selection.extra_edges import add_edges, read_graph
from ptmobile.selection.plan import make_plan
from ptmobile.selection.select import Settings, select


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", type=Path, nargs="+", default=[])
    parser.add_argument("--graph", action="append", nargs=2, default=[], help="FILE NAME")
    parser.add_argument("--dispatch", choices=("dynamic", "static"), default="dynamic")
    parser.add_argument("--no-xnnpack", dest="xnnpack", action="store_false")
    parser.add_argument("--no-qnnpack", dest="qnnpack", action="store_false")
    parser.add_argument("--jit", action="store_true", help="with the full TorchScript interpreter")
    parser.add_argument("--final", action="store_true", help="no more code will be linked")
    parser.add_argument("--selection", type=Path, required=True)
    parser.add_argument("--plan", type=Path, required=True)


def run(options: Namespace) -> None:
    index = load_index()
    settings = Settings(options.dispatch, options.xnnpack, options.qnnpack, options.jit)
    needs = [need for path in options.needs for need in load_needs(path)]
    graphs = {name: read_graph(index, Path(file), name) for file, name in options.graph}
    needs = add_edges(index, needs, graphs, settings)
    checks.check_needs(index, needs, settings, options.final)
    selection = select(index, needs, settings)
    for line in checks.notes(selection) if options.final else ():
        print(line, file=sys.stderr)
    options.selection.write_text(dump_op_list(selection_list(selection)), encoding="utf-8")
    options.plan.write_text(make_plan(selection).dump(), encoding="utf-8")
