"""The `report` section: puts the kept results into the docs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from dev.benchmark import chart, tables, units
from dev.benchmark.results import Results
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


def _fuller(new: str, old: str) -> str:
    return old if old.count(units.NOT_RUN) < new.count(units.NOT_RUN) else new


def _merge(new: str, old: str) -> str:
    """The new table, but for the rows of which the old one has more figures."""
    new_rows, old_rows = new.splitlines(), old.splitlines()
    if len(new_rows) != len(old_rows) or new_rows[0] != old_rows[0]:
        return new
    return "\n".join(map(_fuller, new_rows, old_rows))


def write(results: Results, docs: Path) -> None:
    """Rewrites the tables of performance.md, and its chart, without losing a figure."""
    page, image = docs / "performance.md", docs / "images/performance.svg"
    text = page.read_text()
    measured = {name: block(results) for name, block in tables.BLOCKS.items()}
    blocks = {
        name: _merge(table, _place(text, name, str(page))[1].strip())
        for name, table in measured.items()
    }

    machines = results.machines
    if blocks != measured:
        # The rows that stay were measured on the machines that the page names.
        named = _place(text, "machine", str(page))[1].strip()
        machines = named.removeprefix(_MEASURED_ON).removesuffix(".").split("; ") + machines
    blocks["machine"] = f"{_MEASURED_ON}{'; '.join(dict.fromkeys(machines)) or units.NOT_RUN}."
    page.write_text(rewrite(text, blocks, str(page)))

    drawn = chart.draw(results)
    image.parent.mkdir(exist_ok=True)
    image.write_text(_fuller(drawn, image.read_text()) if image.exists() else drawn)
