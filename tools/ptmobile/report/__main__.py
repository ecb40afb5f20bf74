"""Writes the `report` output of a library. `@FILE` stands for the lines of a file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from ptmobile.binary import read_link_map
from ptmobile.catalog.index import load_index
from ptmobile.errors import run_tool
from ptmobile.needs.need import load_needs
from ptmobile.oplists import read_op_list
from ptmobile.report.library import read_library
from ptmobile.report.page import describe, render


def _write(options: argparse.Namespace) -> None:
    report = describe(
        load_index(),
        read_library(options.library),
        read_link_map(options.link_map),
        [need for path in options.needs for need in load_needs(path)],
        read_op_list(options.selection),
    )
    options.out.write_text(render(report), encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="report", description=__doc__, fromfile_prefix_chars="@")
    for name in ("--library", "--link-map", "--selection", "--out"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--needs", type=Path, nargs="+", default=[])
    options = parser.parse_args()
    return run_tool(lambda: _write(options))


if __name__ == "__main__":
    sys.exit(main())
