"""Drives the pinned Bazel in one workspace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bootstrap import pins
from dev.benchmark import process


@dataclass(frozen=True)
class Bazel:
    """A workspace, and the startup options of its server."""

    workspace: Path = pins.PROJECT
    startup: tuple[str, ...] = ()

    def run(self, *arguments: str, capture: bool = False) -> str:
        """Runs one command."""
        command: list[str | Path] = [pins.PROJECT / "tools/bazel", *self.startup, *arguments]
        return process.run(command, cwd=self.workspace, capture=capture)

    def build(self, labels: Sequence[str], *options: str) -> Path:
        """Builds the targets, and gives the folder that holds each package's outputs."""
        self.run("build", *options, *labels)
        return self._outputs

    def repository(self, name: str) -> Path:
        """Fetches an external repository, and gives its folder."""
        listing = self.run("query", "--output=location", f"@{name}//:BUILD.bazel", capture=True)
        return Path(listing.partition("/BUILD.bazel:")[0])

    @cached_property
    def _outputs(self) -> Path:
        return Path(self.run("info", "bazel-bin", capture=True).strip())
