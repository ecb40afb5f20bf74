"""Writes files and symbolic links, as a folder or as a zip."""

from __future__ import annotations

import stat
import zipfile
from dataclasses import dataclass
from pathlib import Path

from ptmobile.binary import is_object

# The date that Bazel's own jars have.
_DATE = (2010, 1, 1, 0, 0, 0)


@dataclass(frozen=True)
class Link:
    target: str


# What is at each path.
Tree = dict[str, bytes | Link]


def write_folder(folder: Path, tree: Tree) -> None:
    for path, content in tree.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            (folder / path).symlink_to(content.target)
        else:
            (folder / path).write_bytes(content)


def write_zip(file: Path, tree: Tree) -> None:
    """Its bytes depend on the tree alone."""
    with zipfile.ZipFile(file, "w") as archive:
        for path, content in sorted(tree.items()):
            if isinstance(content, Link):
                mode, data = stat.S_IFLNK | 0o755, content.target.encode()
            else:
                mode, data = stat.S_IFREG | (0o755 if is_object(content) else 0o644), content
            entry = zipfile.ZipInfo(path, _DATE)
            entry.external_attr = mode << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)


def read_zip(file: Path) -> Tree:
    """Reads what `write_zip` wrote."""
    with zipfile.ZipFile(file) as archive:
        return {
            x.filename: Link(data.decode()) if stat.S_ISLNK(x.external_attr >> 16) else data
            for x, data in ((x, archive.read(x)) for x in archive.infolist())
        }
