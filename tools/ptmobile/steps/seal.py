"""Writes a runtime's last source and its list of exports, from its compiled archives."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.binary import FORMATS, read_objects
from ptmobile.catalog.index import load_index
from ptmobile.link import exports, seal
from ptmobile.selection.plan import Plan


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--plan", type=Path, required=True)
    parser.add_argument("--archives", type=Path, nargs="+", required=True, help="the runtime's")
    parser.add_argument("--deps", type=Path, nargs="+", default=[], help="the archives of deps")
    parser.add_argument("--entry-points", type=Path, nargs="+", default=[], help="that of srcs")
    parser.add_argument("--export", action="append", default=[])
    parser.add_argument("--source", type=Path, required=True)
    parser.add_argument("--exports-file", type=Path, required=True)
    parser.add_argument("--format", choices=FORMATS, required=True)


def run(options: Namespace) -> None:
    index, plan = load_index(), Plan.load(options.plan)
    runtime, deps, own = (
        [item for path in paths for item in read_objects(path)]
        for paths in (options.archives, options.deps, options.entry_points)
    )
    by_hand = [index.operators[name].symbol for name in plan.exported]
    exported = exports.exported(
        options.export, by_hand, runtime + deps, own, plan.settings.sections
    )
    for entry in exports.unmatched(options.export, exported, own):
        print(f"warning: exports: {entry!r} matches no visible symbol", file=sys.stderr)
    form = FORMATS[options.format]
    source = seal.seal_source(index, seal.unresolved(runtime, deps + own), plan.contents, form)
    options.source.write_text(source, encoding="utf-8")
    options.exports_file.write_text(form.exports_file(exported), encoding="utf-8")
