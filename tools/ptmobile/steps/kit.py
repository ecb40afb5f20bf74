"""Writes the folder of a kit."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.package import kit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--library", type=Path, required=True)
    parser.add_argument("--shared-dep", action="append", default=[], help="a file's name")
    parser.add_argument("--platform", choices=PLATFORMS, required=True)
    parser.add_argument("--c-header", type=Path, required=True)
    parser.add_argument("--file", nargs=2, action="append", default=[], help="its place, and it")
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    kit.check_alone(options.library, options.shared_dep)
    texts = kit.describe(options.library, options.platform, options.c_header)
    files = {place: text.encode() for place, text in texts.items()}
    files[f"lib/{options.library.name}"] = options.library.read_bytes()
    files |= {place: Path(file).read_bytes() for place, file in options.file}
    for place, content in files.items():
        (options.out / place).parent.mkdir(parents=True, exist_ok=True)
        (options.out / place).write_bytes(content)
