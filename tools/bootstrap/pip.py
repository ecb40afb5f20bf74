"""Installs the pinned Python packages of third_party/python.json with pip."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bootstrap import cache, debian, pins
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
    command = [python, *_pip(python), "install", "--quiet", "--no-user", "--only-binary=:all:"]
    result = subprocess.run(
        [*command, *options], capture_output=True, text=True, check=False, close_fds=False
    )
    if result.returncode:
        raise InputError(
            python,
            f"pip failed:\n{result.stderr.strip()}",
            "check that pip reaches its index, which PIP_INDEX_URL can name",
        )


def _pip(python: str) -> list[str]:
    """The arguments that start this Python's pip, or else Debian's, which runs from its wheel."""
    if not subprocess.run([python, "-c", "import pip"], capture_output=True).returncode:
        return ["-m", "pip"]
    pin = pins.read("debian")["pip"]
    folder = cache.install_once("pip", pin, lambda folder: debian.install(pin, folder))
    return [str(next(folder.glob("pip-*.whl")) / "pip")]
