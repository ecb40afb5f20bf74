"""Marks needs as those of models that are trained."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.needs.need import dump_needs, load_needs
from ptmobile.selection.training import for_training


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--needs", type=Path, nargs="+", default=[])
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    needs = [need for path in options.needs for need in load_needs(path)]
    for need in needs:
        if need.trace:
            note = "is trained, and a trace runs only inference, so no trace narrows it"
            print(f"{need.source}: {note}", file=sys.stderr)
    options.out.write_text(dump_needs(map(for_training, needs)), encoding="utf-8")
