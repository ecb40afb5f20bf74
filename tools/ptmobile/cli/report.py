"""Writes one HTML page that shows where a library's bytes go.

With a link map it has components, files and operators, and the cost of each model among the
inputs. Without one it has sections and operators. `bazel build --output_groups=report` writes the
full page for a pt_selective_library.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.binary import read_link_map
from ptmobile.catalog.index import load_index
from ptmobile.cli.inputs import (
    Input,
    add_trace_options,
    read_input,
    refuse_to_overwrite,
    traced_needs,
)
from ptmobile.cli.output import add_output, as_json, as_text, write
from ptmobile.errors import InputError
from ptmobile.report.carried import settings_of
from ptmobile.report.library import read_library
from ptmobile.report.page import describe, render
from ptmobile.selection.contents import selection_list
from ptmobile.selection.select import select

_DEFAULT = Path("report.html")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "library", type=Path, metavar="LIBRARY", help="a shared library, a framework, or an app"
    )
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="*",
        metavar="INPUT",
        help="its selection, and the models, lists and objects that it was built for",
    )
    parser.add_argument("--link-map", type=Path, metavar="FILE", help="the linker's map of it")
    add_trace_options(parser)
    add_output(parser, f"{_DEFAULT}, or standard output with --json")


def run(options: Namespace) -> None:
    index, library = load_index(), read_library(options.library)
    items = list(map(read_input, options.inputs))
    refuse_to_overwrite(options.out, [Input(options.library), *items])
    listed = None
    for item in items:
        if item.listed and item.contents:
            if item.contents != library.contents:
                fix = "give the `selection` output of the same build, or leave it out"
                raise InputError(item.name, f"is not the selection of {library.binary.file}", fix)
            listed = item.listed
    needs, _ = traced_needs(index, [i for i in items if not (i.listed and i.contents)], options)
    if needs and not listed:
        listed = selection_list(select(index, needs, settings_of(library.contents)))
    pieces = read_link_map(options.link_map) if options.link_map else None
    report = describe(index, library, pieces, needs, listed)
    if options.json:
        write(as_json(report), options.out)
        return
    write(render(report), options.out or _DEFAULT)
    if not options.out:
        sys.stderr.write(as_text([f"Wrote {_DEFAULT}"]))
