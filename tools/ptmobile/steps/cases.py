"""Writes a rule's `inputs` as one file of cases, in the plain form that the runners read."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.cases import read_inputs, write_plain


def configure(parser: ArgumentParser) -> None:
    for flag in ("--input", "--expected", "--data"):
        parser.add_argument(flag, type=Path, action="append", default=[])
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    write_plain(options.out, read_inputs(options.input, options.expected, options.data))
