"""The command line: python -m ptconvert model.pt --out model.ptl"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from ptconvert.convert import Options, convert
from ptconvert.exported.convert import convert_exported
from ptconvert.quantized.quantizer import DEFAULT_MAX_ERROR, MODES, Quantization
from ptmobile.errors import run_tool
from ptmobile.models import Kind, kind_of


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="ptconvert",
        description="Turn a model into a prepacked model for the lite interpreter.",
    )
    parser.add_argument("src", type=Path, help="what torch.export.save or torch.jit.save wrote")
    parser.add_argument("--out", type=Path, required=True, help="the .ptl to write")
    parser.add_argument("--cases-out", type=Path, help="the file of cases to write")
    parser.add_argument("--exported-from", help="the Python file, if pt_export wrote `src`")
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
    parser.add_argument("--quantize", choices=MODES)
    parser.add_argument("--calibration", action="append", default=[], type=Path, metavar="FILE")
    parser.add_argument("--max-error", type=float, default=DEFAULT_MAX_ERROR)
    parser.add_argument("--keep-float", action="append", default=[], metavar="MODULE")
    return parser.parse_args(argv)


def _run(args: argparse.Namespace) -> None:
    torch.set_num_threads(1)  # Folded constants must not depend on the number of cores.
    settings = Quantization(args.quantize, args.calibration, args.max_error, args.keep_float)
    options = Options(
        optimize=not args.no_optimize,
        preserved_methods=args.preserve,
        cases_out=args.cases_out,
        quantization=settings if args.quantize else None,
    )
    name = args.exported_from or str(args.src)
    if args.exported_from or kind_of(args.src) is Kind.EXPORTED:
        notes = convert_exported(args.src, name, args.out, options, args.input)
    else:
        notes = convert(args.src, args.out, options, args.input)
    for note in notes:
        print(f"{name}: {note}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the converter and gives its exit code."""
    args = _parse(argv)
    return run_tool(lambda: _run(args))


if __name__ == "__main__":
    sys.exit(main())
