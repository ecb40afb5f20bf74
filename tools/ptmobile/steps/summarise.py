"""Writes those of some needs that add something to the ones before them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.needs.need import dump_needs, load_needs, summary


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", type=Path, nargs="+", default=[])
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    needs = (need for path in options.needs for need in load_needs(path))
    options.out.write_text(dump_needs(summary(needs)), encoding="utf-8")
