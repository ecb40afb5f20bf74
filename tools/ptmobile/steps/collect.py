"""Writes what a registry's own models, names, lists and traces need."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog.index import load_index
from ptmobile.needs import collect, traces
from ptmobile.needs.need import dump_needs, load_needs
from ptmobile.oplists import read_op_list


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--name", required=True, help="what messages call the registry")
    parser.add_argument("--models", type=Path, nargs="+", default=[], help="outputs of `read`")
    parser.add_argument("--op", action="append", default=[])
    parser.add_argument("--custom-name", action="append", default=[])
    parser.add_argument("--op-list", action="append", nargs=2, default=[], help="FILE NAME")
    parser.add_argument("--trace", action="append", nargs="+", default=[], help="FILE NAME [MODEL]")
    parser.add_argument("--all-dtypes", action="store_true")
    parser.add_argument("--only-traced-paths", action="store_true")
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    index = load_index()
    models = [need for path in options.models for need in load_needs(path)]
    files = [
        traces.TraceFile(name, traces.read_trace(Path(file), name), *model)
        for file, name, *model in options.trace
    ]
    how = traces.Narrowing(options.all_dtypes, options.only_traced_paths)
    needs = traces.registry_needs(index, models, files, how)
    for file, name in options.op_list:
        needs.append(collect.list_need(index, read_op_list(Path(file), name), name))
    if options.op:
        needs.append(collect.names_need(index, options.op, f"the ops of {options.name}"))
    if options.custom_name:
        source = f"the custom_names of {options.name}"
        needs.append(collect.custom_names_need(index, options.custom_name, source))
    for line in traces.notes(models, files):
        print(line, file=sys.stderr)
    options.out.write_text(dump_needs(needs), encoding="utf-8")
