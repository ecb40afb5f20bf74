"""Renders the results into the docs: the tables, the sentences with figures, and the chart."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from dev.benchmark import chart, tables
from dev.benchmark.peers import tables as peer_tables
from dev.benchmark.results import Results
from ptmobile.errors import InputError

# By the name of the markers that each goes between.
BLOCKS: dict[str, Callable[[Results], str]] = peer_tables.BLOCKS | tables.BLOCKS
_PAGES = {
    "README.md": ["peers", "standing", "summary"],
    "docs/performance.md": [name for name in BLOCKS if name != "summary"],
}
_CHART = "docs/images/performance.svg"


def _place(text: str, name: str, file: str) -> re.Match[str]:
    start, end = f"<!-- benchmark:{name} -->", f"<!-- /benchmark:{name} -->"
    found = re.search(f"{re.escape(start)}(.*){re.escape(end)}", text, re.DOTALL)
    if not found or "benchmark:" in found[1] or (text.count(start), text.count(end)) != (1, 1):
        raise InputError(
            file,
            f"has no one place for the table `{name}`",
            f"write {start} and then {end}, once, with no other marker between them",
        )
    return found


def rewrite(text: str, blocks: Mapping[str, str], file: str) -> str:
    """Replaces what is between each block's markers, and nothing else."""
    for name, block in blocks.items():
        found = _place(text, name, file)
        text = f"{text[: found.start(1)]}\n\n{block}\n\n{text[found.end(1) :]}"
    return text


def render(results: Results, project: Path) -> dict[Path, str]:
    """What each file that shows figures should hold."""
    files = {project / _CHART: chart.draw(results)}
    for page, names in _PAGES.items():
        blocks = {name: BLOCKS[name](results) for name in names}
        files[project / page] = rewrite((project / page).read_text(), blocks, page)
    return files


def write(results: Results, project: Path) -> None:
    """Brings those files up to date."""
    for path, text in render(results, project).items():
        path.write_text(text)
