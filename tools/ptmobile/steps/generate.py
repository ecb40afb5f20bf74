"""Writes the sources of one runtime or, with no plan, of the core that all runtimes share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog import digest
from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.index import load_index
from ptmobile.catalog.operators import Catalog
from ptmobile.catalog.platforms import ARCHITECTURES
from ptmobile.generate.sources import core_sources, runtime_sources
from ptmobile.selection.plan import Plan


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--plan", type=Path)
    parser.add_argument("--catalog", type=Path)
    parser.add_argument("--derivatives", type=Path, help="for a plan with training")
    parser.add_argument("--architecture", choices=ARCHITECTURES)
    parser.add_argument("--folder", action="append", nargs=2, required=True, help="FLAGS PATH")


def run(options: Namespace) -> None:
    folders = {flags: Path(path) for flags, path in options.folder}
    if options.plan:
        catalog, plan = Catalog.load(options.catalog), Plan.load(options.plan)
        derivatives = options.derivatives and Derivatives.load(options.derivatives)
        sources = runtime_sources(load_index(), catalog, plan, options.architecture, derivatives)
    else:
        digest.check()
        sources = core_sources(load_index())
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        (folders[source.flags] / source.name).write_text(source.text, encoding="utf-8")
