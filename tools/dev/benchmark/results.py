"""The figures that have been measured, kept in a JSON file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from bootstrap import pins
from ptmobile.errors import InputError

PUBLISHED = pins.PROJECT / "benchmark/results.json"


class Results:
    """Numbers under keys such as `size/transformer/traced/stripped`.

    The file holds groups of them. A group was measured in one go, and names its machine.
    """

    def __init__(self, path: Path | None = None, machine: str = "") -> None:
        """With no path, the results start empty and are not saved."""
        self._path = path
        self._machine = machine
        self._groups: dict[str, tuple[str, dict[str, float]]] = {}
        if path is None or not path.exists():
            return
        try:
            for name, group in json.loads(path.read_bytes()).items():
                figures = {key: float(value) for key, value in group["figures"].items()}
                self._groups[name] = str(group["machine"]), figures
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                str(path),
                f"is not a file of results: {error!r}",
                "restore it from version control, or delete it and measure again",
            ) from error

    @property
    def machines(self) -> list[str]:
        """What the figures were measured on."""
        return sorted({machine for machine, _ in self._groups.values()})

    def get(self, key: str) -> float | None:
        """The figure, or None if it has not been measured."""
        for name, (_, figures) in self._groups.items():
            if key.startswith(name + "/") and key[len(name) + 1 :] in figures:
                return figures[key[len(name) + 1 :]]
        return None

    def replace(self, group: str, figures: Mapping[str, float]) -> None:
        """Saves `figures` under `group/`, in place of all that was there."""
        self._groups = {
            name: kept
            for name, kept in self._groups.items()
            if not f"{name}/".startswith(f"{group}/")
        }
        if figures:
            self._groups[group] = self._machine, {k: round(v, 4) for k, v in figures.items()}
        if self._path is None:
            return
        groups = {name: {"machine": m, "figures": f} for name, (m, f) in self._groups.items()}
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(groups, indent=2, sort_keys=True) + "\n")
        partial.replace(self._path)
