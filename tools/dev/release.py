"""Writes the release archive of the current commit, and prints how to depend on it."""

from __future__ import annotations

import argparse
import base64
import gzip
import hashlib
import subprocess
import tomllib
from collections.abc import Sequence
from pathlib import Path

from bootstrap import pins
from ptmobile.errors import InputError

_MODULE = "rules_pytorch_mobile"
# The user's own settings would otherwise change the archive's modes and line ends.
_GIT_SETTINGS = ("tar.umask=022", "core.autocrlf=false", "core.eol=lf", "core.attributesFile=")

_USAGE = """\
Wrote {archive}

Put it on a server, and in MODULE.bazel:

bazel_dep(name = "{module}", version = "{version}")
archive_override(
    module_name = "{module}",
    integrity = "sha256-{integrity}",
    strip_prefix = "{stem}",
    urls = ["{url}"],
)"""


def main(arguments: Sequence[str]) -> None:
    """Runs tools/release. One commit always gives the same bytes."""
    parser = argparse.ArgumentParser(prog="tools/release", description=__doc__)
    parser.add_argument("--out", type=Path, default=pins.PROJECT / "dist", help="default: dist/")
    folder = parser.parse_args(arguments).out.resolve()

    if changed := _git("status", "--porcelain", "--untracked-files=no").decode().splitlines():
        raise InputError(
            changed[0][3:],
            "has changes that are not committed, and a release holds a commit",
            "commit or stash them",
        )
    version = tomllib.loads((pins.PROJECT / "pyproject.toml").read_text())["project"]["version"]
    stem = f"{_MODULE}-{version}"
    content = gzip.compress(_git("archive", "--format=tar", f"--prefix={stem}/", "HEAD"), mtime=0)
    archive = folder / f"{stem}.tar.gz"
    _write(archive, content)
    print(
        _USAGE.format(
            archive=archive,
            integrity=base64.b64encode(hashlib.sha256(content).digest()).decode(),
            module=_MODULE,
            stem=stem,
            url=archive.as_uri(),
            version=version,
        )
    )


def _git(*arguments: str) -> bytes:
    settings = [word for setting in _GIT_SETTINGS for word in ("-c", setting)]
    # Named outright, or git would take a repository that merely holds this folder.
    command = ["git", f"--git-dir={pins.PROJECT / '.git'}", *settings, *arguments]
    fix = "install git, and run tools/release in a clone"
    try:
        result = subprocess.run(command, cwd=pins.PROJECT, capture_output=True, check=False)
    except OSError as error:
        raise InputError("git", f"cannot be run: {error.strerror}", fix) from error
    if result.returncode:
        raise InputError(str(pins.PROJECT), f"git says: {result.stderr.decode().strip()}", fix)
    return result.stdout


def _write(archive: Path, content: bytes) -> None:
    partial = archive.with_suffix(".partial")
    try:
        archive.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(archive)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            str(archive), f"cannot be written: {error.strerror}", "give another folder as --out"
        ) from error
