"""Writes zip files whose bytes depend on their entries alone."""

from __future__ import annotations

import stat
import zipfile
from collections.abc import Mapping
from pathlib import Path

# The date that Bazel's own jars have. An earlier one can fall before 1980 in some time zone.
_DATE = (2010, 1, 1, 0, 0, 0)


def write_zip(path: Path, entries: Mapping[str, bytes]) -> None:
    """A name that ends in a slash is a folder."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in sorted(entries.items()):
            entry = zipfile.ZipInfo(name, _DATE)
            mode = stat.S_IFDIR | 0o755 if entry.is_dir() else stat.S_IFREG | 0o644
            entry.external_attr = mode << 16
            method = zipfile.ZIP_DEFLATED if content else zipfile.ZIP_STORED
            archive.writestr(entry, content, method, compresslevel=9)
