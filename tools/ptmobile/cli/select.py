"""Writes the closure of its inputs: all that a runtime for them holds.

The result is in PyTorch's dict form, like the YAML of a pt_op_registry.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import yaml

from ptmobile.catalog.index import load_index
from ptmobile.cli import inputs
from ptmobile.cli.output import add_output, as_json, as_text, write
from ptmobile.oplists import dump_op_list
from ptmobile.selection import checks
from ptmobile.selection.contents import selection_list
from ptmobile.selection.select import select


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT", help=inputs.INPUT_HELP)
    inputs.add_selection_options(parser)
    add_output(parser)


def run(options: Namespace) -> None:
    index = load_index()
    items = list(map(inputs.read_input, options.inputs))
    inputs.refuse_to_overwrite(options.out, items)
    needs, notes = inputs.selection_needs(index, items, options)
    selection = select(index, needs, inputs.settings_from(options))
    text = dump_op_list(selection_list(selection))
    write(as_json(yaml.safe_load(text)) if options.json else text, options.out)
    sys.stderr.write(as_text([*notes, *checks.notes(selection)]))
