"""Finds Debian's mirrors, and unpacks its binary packages without dpkg."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path

from bootstrap import download, pins
from ptmobile.errors import InputError

SETTING = "PT_DEBIAN_MIRROR"

_AR_MAGIC = b"!<arch>\n"
_AR_HEADER_BYTES = 60


def mirrors() -> list[str]:
    """The user's mirrors alone, or else apt's or Debian's own archive, then the snapshot archive.

    That comes last because it limits its rate.
    rules/private/repositories/mirrors.bzl makes the same choice inside Bazel.
    """
    if chosen := os.environ.get(SETTING, "").replace(",", " ").split():
        return chosen
    table = pins.read("debian")
    return [*(_apt_mirrors() or [table["archive"]]), table["snapshot"]]


def _apt_mirrors() -> list[str]:
    if not shutil.which("apt-get"):
        return []
    listing = subprocess.run(
        ["apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)", "Component: main"],
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    return [
        url
        for url in dict.fromkeys(listing.split())
        if url.startswith("http") and url.endswith("/debian/")
    ]


def install(pin: Mapping[str, str], target: Path, *, links: bool = False) -> None:
    """Unpacks the plain files under the pin's `folder` into `target`.

    With `links`, so are the symbolic links to a neighbour, by which libraries have their names.
    """
    package = download.fetch(pin["path"], pin["sha256"], mirrors(), SETTING)
    prefix = f"./{pin['folder']}/"
    with tarfile.open(fileobj=io.BytesIO(_data_archive(package))) as archive:
        for member in archive:
            is_link = links and member.issym() and "/" not in member.linkname
            if not ((member.isfile() or is_link) and member.name.startswith(prefix)):
                continue
            file = target / member.name.removeprefix(prefix)
            file.parent.mkdir(parents=True, exist_ok=True)
            if is_link:
                file.symlink_to(member.linkname)
                continue
            content = archive.extractfile(member)
            assert content is not None
            file.write_bytes(content.read())
            file.chmod(member.mode & 0o755)


def _data_archive(package: Path) -> bytes:
    content = package.read_bytes()
    offset = len(_AR_MAGIC)
    while content.startswith(_AR_MAGIC) and offset < len(content):
        header = content[offset : offset + _AR_HEADER_BYTES]
        start, size = offset + _AR_HEADER_BYTES, int(header[48:58])
        if header.startswith(b"data.tar"):
            return content[start : start + size]
        offset = start + size + size % 2
    raise InputError(
        str(package), "is not a Debian package", "pin a .deb file in third_party/debian.json"
    )
