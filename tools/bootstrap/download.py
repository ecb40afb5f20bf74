"""Downloads a pinned file into the user cache."""

from __future__ import annotations

import hashlib
import http.client
import os
import posixpath
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from bootstrap import cache
from ptmobile.errors import InputError

_ATTEMPTS = 3
_TIMEOUT_SECONDS = 120
_CHUNK_BYTES = 1 << 20


class _MirrorError(Exception):
    """Why one mirror did not give the file."""


def fetch(path: str, sha256: str, mirrors: Sequence[str], setting: str) -> Path:
    """Gives the file at `path` in the first mirror that has it, which `setting` can name."""
    target = cache.root() / "downloads" / posixpath.basename(path)
    if target.is_file() and hashlib.sha256(target.read_bytes()).hexdigest() == sha256:
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    cache.say(f"  downloading {target.name}")
    failures = []
    for mirror in mirrors:
        url = f"{mirror.rstrip('/')}/{path}"
        try:
            _fetch_from(url, sha256, target)
        except _MirrorError as error:
            failures.append(f"\n    {url}: {error}")
        else:
            return target
    raise InputError(
        target.name,
        "cannot be downloaded" + "".join(failures),
        f"check the network, set {setting} to a mirror that has the file, or put the file in "
        f"{target.parent}. docs/setup.md says how to update a pin that has gone",
    )


def _fetch_from(url: str, sha256: str, target: Path) -> None:
    for attempts_left in reversed(range(_ATTEMPTS)):
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            partial = Path(scratch) / target.name
            try:
                with partial.open("wb") as file:
                    found = _copy(url, file)
            except (OSError, ValueError, http.client.HTTPException) as error:
                if isinstance(error, urllib.error.HTTPError) and error.code in (404, 410):
                    raise _MirrorError("the pinned version has gone from this mirror") from error
                if attempts_left:
                    continue
                raise _MirrorError(str(getattr(error, "reason", error))) from error
            if found != sha256:
                raise _MirrorError(f"its sha256 is {found}, but the pin is {sha256}")
            os.replace(partial, target)
            return


def _copy(url: str, file: IO[bytes]) -> str:
    """Writes what `url` holds to `file`, and gives its sha256."""
    digest = hashlib.sha256()
    request = urllib.request.Request(url, headers={"User-Agent": "rules_pytorch_mobile"})
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length", 0))
        while chunk := response.read(_CHUNK_BYTES):
            digest.update(chunk)
            file.write(chunk)
            if size and sys.stderr.isatty():
                print(f"  {file.tell() / size:4.0%}", end="\r", file=sys.stderr, flush=True)
    if file.tell() < size:
        raise ConnectionError(f"the connection closed after {file.tell()} of {size} bytes")
    return digest.hexdigest()
