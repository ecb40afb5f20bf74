"""Reads toolchains/platforms.bzl, the table of platforms, which explains each field."""

from __future__ import annotations

import ast
import platform
from typing import Any

from ptmobile.catalog.data import ROOT

_TABLES = {
    ast.unparse(statement.targets[0]): ast.literal_eval(statement.value)
    for statement in ast.parse((ROOT / "toolchains/platforms.bzl").read_bytes()).body
    if isinstance(statement, ast.Assign)
}
ARCHITECTURES: dict[str, dict[str, Any]] = _TABLES["ARCHITECTURES"]
PLATFORMS: dict[str, dict[str, Any]] = _TABLES["PLATFORMS"]
HOST: str = _TABLES["HOST"]
HOST_ARCHITECTURE: str = PLATFORMS[HOST]["architecture"]
OTHER_HOSTS: dict[str, dict[str, Any]] = _TABLES["OTHER_HOSTS"]


def this_machine() -> str:
    """Its key in PLATFORMS. One that cannot build counts as HOST, and tools/bazel refuses it."""
    uname = [platform.system(), platform.machine()]
    return next((name for name, entry in OTHER_HOSTS.items() if entry["uname"] == uname), HOST)
