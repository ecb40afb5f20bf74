"""The Python that has the peers, as third_party/peers.json pins them."""

from __future__ import annotations

import sys
from pathlib import Path

from bootstrap import cache, pins, pip
from dev.benchmark import process
from ptmobile.errors import InputError


def packages() -> dict[str, str]:
    """Each name==version, with the sha256 of its wheel."""
    return dict(pins.read("peers")["peers"]["packages"])


def python() -> Path:
    """Installs the peers into the user cache the first time. They take about 7 GB."""

    def fill(prefix: Path) -> None:
        if sys.version_info[:2] != (3, 11):
            cause = "is not Python 3.11, for which the peers are pinned"
            raise InputError(sys.executable, cause, "run python3.11 tools/benchmark")
        process.run([sys.executable, "-m", "venv", "--without-pip", prefix])
        pip.install(str(prefix / "bin/python"), packages(), ["--no-compile"])

    return cache.install_once("peers", packages(), fill) / "bin/python"
