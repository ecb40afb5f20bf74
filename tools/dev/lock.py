"""Rewrites the `packages` of the tables in third_party/ from their `specs`."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bootstrap import cache, conda, pins, pip
from ptmobile.errors import InputError


def main(arguments: Sequence[str]) -> None:
    """Updates the groups that the arguments name, as conda/clang or python/test."""
    # Bazel unpacks its tools again when conda.json changes, so tests have their own tables.
    resolvers = {"python": _resolve_python, "conda": _resolve_conda, "browser": _resolve_conda}
    resolvers |= {"compilers": _resolve_conda, "peers": _resolve_python}
    resolvers["hosts"] = _resolve_for_host
    tables = {name: pins.read(name) for name in resolvers}
    known = [f"{name}/{group}" for name, table in tables.items() for group in table]
    parser = argparse.ArgumentParser(prog="tools/lock", description=__doc__)
    parser.add_argument("groups", nargs="+", choices=known)
    for choice in parser.parse_args(arguments).groups:
        name, group = choice.split("/")
        cache.say(f"Resolving {choice}")
        entry = tables[name][group]
        entry["packages"] = dict(sorted(resolvers[name](entry).items()))
        (pins.TABLES / f"{name}.json").write_text(json.dumps(tables[name], indent=2) + "\n")


def _resolve_for_host(entry: dict[str, Any]) -> dict[str, str]:
    return _resolve_python(entry) if "wheels" in entry else _resolve_conda(entry)


def _resolve_conda(entry: dict[str, Any]) -> dict[str, str]:
    return {
        package["path"]: package["sha256"]
        for package in conda.solve(entry["specs"], entry.get("subdir", "linux-64"))
        if package["name"] not in entry.get("omit", [])
        and package["name"] in entry.get("only", [package["name"]])
    }


def _resolve_python(entry: dict[str, Any]) -> dict[str, str]:
    if sys.version_info[:2] != (3, 11):
        raise InputError(
            sys.executable, "would pin wheels for another Python", "run python3.11 tools/lock"
        )
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        options = ["--dry-run", "--ignore-installed", f"--report={report}"]
        # A package that has no wheel can only be left out.
        options += [f"--no-binary={name}" for name in entry.get("omit", [])]
        if "wheels" in entry:
            # pip would follow dependencies as if for this machine, so the specs list them all.
            options += ["--no-deps", f"--target={scratch}/site"]
            options += [f"--platform={tag}" for tag in entry["wheels"]]
        pip.run(sys.executable, [*options, *entry["specs"]])
        wheels = json.loads(report.read_text())["install"]
    packages = {}
    for wheel in wheels:
        if wheel["metadata"]["name"] in entry.get("omit", []):
            continue
        name = "{name}=={version}".format(**wheel["metadata"])
        packages[name] = wheel["download_info"]["archive_info"]["hashes"]["sha256"]
    return packages
