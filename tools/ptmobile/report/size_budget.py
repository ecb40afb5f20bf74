"""Fails if a library is over its budget, and prints what is largest in it."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ptmobile.binary import Piece, read_link_map
from ptmobile.catalog.index import load_index
from ptmobile.errors import InputError, run_tool
from ptmobile.report.origins import HEADERS, Origins

_FILES_SHOWN = 20


def contributors(pieces: Sequence[Piece], total: int) -> Iterator[str]:
    origins = Origins(load_index())
    files = Counter({HEADERS: max(0, total - sum(piece.size for piece in pieces))})
    for piece in pieces:
        files[origins.of(piece)] += piece.size
    components: Counter[str] = Counter()
    for origin, size in files.items():
        components[origin.component] += size

    def row(size: int, name: str) -> str:
        return f"{size:>14,} {size / files.total():>6.1%}  {name}"

    yield "By component:"
    yield from (row(size, name) for name, size in components.most_common())
    yield "Largest files:"
    for origin, size in files.most_common(_FILES_SHOWN):
        yield row(size, f"{origin.file} [{origin.component}]")


def _size(library: Path) -> int:
    try:
        return library.stat().st_size
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
        raise InputError(str(library), cause, "give the stripped library") from None


def check(libraries: Sequence[Path], link_maps: Sequence[Path], budget: int) -> int:
    """The budget holds for each library. The maps are those of the first libraries, in order."""
    sizes = [_size(library) for library in libraries]
    maps = [read_link_map(path) for path in link_maps]
    for library, size in zip(libraries, sizes, strict=True):
        margin = f"{size - budget:,} over" if size > budget else f"{budget - size:,} under"
        print(f"{library}: {size:,} bytes, {margin} the budget of {budget:,}")
    if max(sizes) <= budget:
        return 0
    mapped = zip(libraries, sizes, maps, strict=False)
    library, size, pieces = max(mapped, key=lambda entry: entry[1])
    print(f"\nWhat is in {library}", *contributors(pieces, size), sep="\n")
    print(
        "\nTo shrink it, add a trace to its registry. To see what each operator and model costs, "
        "build it with --output_groups=report."
    )
    return 1


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="size_budget", description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+", metavar="LIB")
    parser.add_argument("--link-map", type=Path, action="extend", nargs="+", required=True)
    parser.add_argument("--max-bytes", type=int, required=True)
    options = parser.parse_args(arguments)
    return run_tool(lambda: check(options.libraries, options.link_map, options.max_bytes))


if __name__ == "__main__":
    sys.exit(main())
