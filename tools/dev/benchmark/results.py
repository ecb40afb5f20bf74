"""The figures that have been measured, kept in a JSON file between runs."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from ptmobile.errors import InputError


class Results:
    """Numbers under keys such as `size/transformer/traced/stripped`, and the machine's name."""

    def __init__(self, path: Path | None = None, machine: str = "") -> None:
        """With no path, the results start empty and are not saved."""
        self._path = path
        self._machine = machine
        self._figures: dict[str, float] = {}
        self.machines: list[str] = []
        if path is None or not path.exists():
            return
        try:
            kept = json.loads(path.read_bytes())
            self._figures = {key: float(value) for key, value in kept["figures"].items()}
            self.machines = [str(name) for name in kept["machines"]]
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                str(path), f"is not a file of results: {error!r}", "delete it, and measure again"
            ) from error

    def get(self, key: str) -> float | None:
        """The figure, or None if it has not been measured."""
        return self._figures.get(key)

    def replace(self, group: str, figures: Mapping[str, float]) -> None:
        """Saves `figures` under `group/`, in place of all that was there."""
        prefix = group + "/"
        self._figures = {k: v for k, v in self._figures.items() if not k.startswith(prefix)}
        self._figures |= {prefix + key: value for key, value in figures.items()}
        if self._machine not in self.machines:
            self.machines.append(self._machine)
        if self._path is None:
            return
        kept = {"figures": self._figures, "machines": self.machines}
        partial = self._path.with_suffix(".partial")
        partial.write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n")
        partial.replace(self._path)
