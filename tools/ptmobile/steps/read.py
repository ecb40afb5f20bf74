"""Writes what one model needs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.catalog.index import load_index
from ptmobile.models import read_model
from ptmobile.needs.collect import model_need
from ptmobile.needs.need import dump_needs


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument("--name", required=True, help="what messages call the model")
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    need = model_need(load_index(), read_model(options.model, options.name), options.name)
    options.out.write_text(dump_needs([need]), encoding="utf-8")
