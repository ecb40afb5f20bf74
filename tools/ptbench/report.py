"""The `report` section: puts the kept results into the docs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ptbench import chart, tables
from ptbench.results import Results
from ptmobile.errors import InputError


def rewrite(text: str, blocks: Mapping[str, str], file: str) -> str:
    """Replaces what is between each block's markers, and nothing else."""
    for name, block in blocks.items():
        start, end = f"<!-- benchmark:{name} -->", f"<!-- /benchmark:{name} -->"
        found = re.search(f"{re.escape(start)}(.*){re.escape(end)}", text, re.DOTALL)
        if not found or "benchmark:" in found[1] or (text.count(start), text.count(end)) != (1, 1):
            raise InputError(
                file,
                f"has no one place for the table `{name}`",
                f"write {start} and then {end}, once, with no other marker between them",
            )
        text = f"{text[: found.start(1)]}\n\n{block}\n\n{text[found.end(1) :]}"
    return text


def write(results: Results, docs: Path) -> None:
    """Rewrites the tables of performance.md, and draws its chart."""
    page = docs / "performance.md"
    blocks = {name: block(results) for name, block in tables.BLOCKS.items()}
    page.write_text(rewrite(page.read_text(), blocks, str(page)))
    (docs / "images").mkdir(exist_ok=True)
    (docs / "images/performance.svg").write_text(chart.draw(results))
