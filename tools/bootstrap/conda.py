"""Installs the pinned environments of third_party/conda.json, with py-rattler and no conda."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bootstrap import cache, download, host, pins, pip
from ptmobile.errors import InputError

SETTING = "PT_CONDA_CHANNEL"


def channel() -> str:
    """The base URL of conda-forge: the user's mirror, or else the one that rattler knows."""
    return (os.environ.get(SETTING) or (_rattler() / "channel").read_text()).rstrip("/")


def install(packages: Mapping[str, str], prefix: Path) -> None:
    """Installs `packages`, which maps subdir/file to sha256, and nothing else. Solves nothing."""
    mirrors = [channel()]
    files = [
        {"path": path, "file": str(download.fetch(path, sha256, mirrors, SETTING))}
        for path, sha256 in packages.items()
    ]
    cache.say(f"  unpacking {len(files)} packages")
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        _ask(_rattler(), "install", files=files, prefix=str(prefix), scratch=scratch)


def solve(specs: list[str], subdir: str) -> list[dict[str, str]]:
    """The name, path and sha256 of each of the newest packages that meet `specs`."""
    packages: list[dict[str, str]] = _ask(
        _rattler(), "solve", channel=channel(), specs=specs, subdir=subdir
    )
    return packages


def _rattler() -> Path:
    other = host.other_host()
    entry = pins.read("hosts")[f"rattler_{other}"] if other else pins.read("python")["rattler"]
    packages = entry["packages"]

    def fill(folder: Path) -> None:
        pip.install(sys.executable, packages, ["--target", str(folder)])
        (folder / "channel").write_text(_ask(folder, "channel"))

    return cache.install_once("py-rattler", packages, fill)


def _ask(rattler: Path, command: str, **arguments: object) -> Any:
    result = subprocess.run(
        [sys.executable, "-Bm", "bootstrap.rattler_worker", command],
        input=json.dumps(arguments),
        env={**os.environ, "PYTHONPATH": str(pins.PROJECT / "tools")},
        cwd=rattler,  # With -m, Python imports from this folder first.
        capture_output=True,
        text=True,
        check=False,
        close_fds=False,
    )
    if result.returncode:
        raise InputError(
            str(rattler),
            f"py-rattler failed to {command}: {result.stderr.strip()}",
            f"check the free disk space and {SETTING}, and run the command again",
        )
    return json.loads(result.stdout)
