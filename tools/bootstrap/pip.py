"""Installs the pinned Python packages of third_party/python.json with pip."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ptmobile.errors import InputError


def install(python: str, packages: Mapping[str, str], options: Sequence[str] = ()) -> None:
    """Installs `packages`, which maps name==version to the sha256 of its wheel."""
    with tempfile.TemporaryDirectory() as scratch:
        requirements = Path(scratch) / "requirements.txt"
        requirements.write_text(
            "".join(f"{name} --hash=sha256:{sha256}\n" for name, sha256 in packages.items())
        )
        run(python, ["--no-deps", "--require-hashes", "-r", str(requirements), *options])


def run(python: str, options: Sequence[str]) -> None:
    """Runs `pip install` on wheels only. pip's own settings choose the index."""
    command = [python, "-m", "pip", "install", "--quiet", "--no-user", "--only-binary=:all:"]
    result = subprocess.run(
        [*command, *options], capture_output=True, text=True, check=False, close_fds=False
    )
    if result.returncode:
        raise InputError(
            python,
            f"pip failed:\n{result.stderr.strip()}",
            "install pip for this Python (the package is often python3-pip), and check that it "
            "reaches its index",
        )
