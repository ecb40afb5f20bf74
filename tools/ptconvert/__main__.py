"""The command line: python -m ptconvert model.pt --out model.ptl"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from ptconvert.convert import Options, convert
from ptmobile.errors import run_tool


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ptconvert",
        description="Turn a TorchScript model into a prepacked model for the lite interpreter.",
    )
    parser.add_argument("src", type=Path, help="a file that torch.jit.save wrote")
    parser.add_argument("--out", type=Path, required=True, help="the .ptl to write")
    parser.add_argument("--no-optimize", action="store_true", help="only convert")
    parser.add_argument(
        "--preserve", action="append", default=[], metavar="METHOD", help="a method to keep"
    )
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a .npy argument of forward, or a JSON case file (default: the bundled inputs)",
    )
    return parser.parse_args(argv)


def _run(args: argparse.Namespace) -> None:
    torch.set_num_threads(1)  # Folded constants must not depend on the number of cores.
    options = Options(optimize=not args.no_optimize, preserved_methods=args.preserve)
    for note in convert(args.src, args.out, options, args.input):
        print(f"{args.src}: {note}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the converter and gives its exit code."""
    args = _parse(argv)
    return run_tool(lambda: _run(args))


if __name__ == "__main__":
    sys.exit(main())
