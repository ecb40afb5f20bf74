"""Writes the notices that are in the comments of PyTorch's sources."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.package.credits import credits


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--root", type=Path, required=True, help="the folder of PyTorch")
    parser.add_argument("--sources", type=Path, nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    texts = {str(x.relative_to(options.root)): x.read_text("utf-8") for x in options.sources}
    options.out.write_text(credits(texts), encoding="utf-8")
