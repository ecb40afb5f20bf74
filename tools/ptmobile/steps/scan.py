"""Writes what compiled C++ needs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ptmobile.binary import read_objects
from ptmobile.catalog.index import load_index
from ptmobile.errors import InputError
from ptmobile.needs.need import dump_needs
from ptmobile.needs.scan import scan


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--source", required=True, help="what messages call the code")
    parser.add_argument("--whole", type=Path, nargs="+", default=[], help="always linked")
    parser.add_argument("--lazy", type=Path, nargs="+", default=[], help="linked if referred to")
    parser.add_argument(
        "--unoptimised", type=Path, nargs="+", action="append", default=[], help="ARCHIVE OBJECT..."
    )
    parser.add_argument("--out", type=Path, required=True)


def run(options: Namespace) -> None:
    index, needs = load_index().extended(), []
    copies = {archive: objects for archive, *objects in options.unoptimised}
    for path in options.whole + options.lazy:
        unoptimised = [item for copy in copies.get(path, ()) for item in read_objects(copy)]
        for need in scan(index, read_objects(path), options.source, unoptimised):
            if need.names and path in options.lazy:
                raise InputError(
                    need.source,
                    "registers operators or classes, but the linker would drop it from "
                    f"{path.name}, since nothing refers to it",
                    "set alwayslink = True on its cc_library",
                )
            needs.append(need)
    options.out.write_text(dump_needs(needs), encoding="utf-8")
