"""The command line: python -m ptconvert model.pt --out model.ptl"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from ptconvert.convert import convert
from ptmobile.errors import InputError, run_tool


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


def _write(path: Path, data: bytes) -> None:
    partial = path.parent / f"{path.name}.partial"
    try:
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            str(path), f"cannot write it: {error.strerror}", "choose another output."
        ) from error


def _run(args: argparse.Namespace) -> None:
    torch.set_num_threads(1)  # Folded constants must not depend on the number of cores.
    result = convert(
        args.src, optimize=not args.no_optimize, preserved_methods=args.preserve, inputs=args.input
    )
    _write(args.out, result.model)
    if result.left_training_mode:
        print(f"{args.src}: saved in training mode; converted in eval mode.", file=sys.stderr)
    if result.dropped_methods:
        print(
            f"{args.src}: dropped these methods: {', '.join(result.dropped_methods)}. "
            "To keep one, name it in `preserved_methods`.",
            file=sys.stderr,
        )


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the converter and gives its exit code."""
    args = _parse(argv)
    return run_tool(lambda: _run(args))


if __name__ == "__main__":
    sys.exit(main())
