"""The `report` section: puts the kept results into the docs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ptbench import chart, tables, units
from ptbench.results import Results
from ptmobile.errors import InputError

_MEASURED_ON = "Measured on: "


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


def write(results: Results, docs: Path) -> None:
    """Rewrites each table of performance.md, and its chart, if one of its figures was measured."""
    page, image = docs / "performance.md", docs / "images/performance.svg"
    text, nothing = page.read_text(), Results()
    blocks = {}
    for name, block in tables.BLOCKS.items():
        old = _place(text, name, str(page))[1].strip()
        if block(results) != block(nothing) or old in ("", block(nothing)):
            blocks[name] = block(results)

    machines = results.machines
    if blocks.keys() != tables.BLOCKS.keys():
        # The tables that stay were measured on the machines that the page names.
        named = _place(text, "machine", str(page))[1].strip()
        machines = named.removeprefix(_MEASURED_ON).removesuffix(".").split("; ") + machines
    blocks["machine"] = f"{_MEASURED_ON}{'; '.join(dict.fromkeys(machines)) or units.NOT_RUN}."
    page.write_text(rewrite(text, blocks, str(page)))

    if chart.draw(results) != chart.draw(nothing) or not image.exists():
        image.parent.mkdir(exist_ok=True)
        image.write_text(chart.draw(results))
