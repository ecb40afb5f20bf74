"""Writes the part of a runtime's sources that is the same on every platform."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog.derivatives import Derivatives
from ptmobile.catalog.index import load_index
from ptmobile.catalog.operators import Catalog
from ptmobile.generate.sources import registration_sources
from ptmobile.selection.plan import Plan


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--plan", type=Path, required=True)
    parser.add_argument("--catalog", type=Path, required=True)
    parser.add_argument("--derivatives", type=Path, help="for a plan with training")
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    catalog, plan = Catalog.load(options.catalog), Plan.load(options.plan)
    derivatives = options.derivatives and Derivatives.load(options.derivatives)
    options.out.mkdir(parents=True, exist_ok=True)
    for source in registration_sources(load_index(), catalog, plan, derivatives):
        (options.out / source.name).write_text(source.text, encoding="utf-8")
