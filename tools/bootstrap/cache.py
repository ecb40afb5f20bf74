"""The user cache: folders that are either whole or absent, whatever happens to a process."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from ptmobile.errors import InputError
from ptmobile.user_cache import root as root

_STAMP = ".installed"


def say(message: str) -> None:
    """Reports progress. Standard output belongs to the command that the user asked for."""
    print(message, file=sys.stderr, flush=True)


def install_once(name: str, recipe: object, fill: Callable[[Path], None]) -> Path:
    """Gives the folder for `recipe`, a JSON value, calling `fill` on it if it is not yet whole.

    A conda environment holds its own path, so the folder is filled in place and stamped last.
    One without a stamp is what an interrupted run left, and is made anew.
    """
    key = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]
    folder = root() / "tools" / f"{name}-{key}"
    try:
        if not _is_whole(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            _fill_under_lock(name, folder, fill)
    except OSError as error:
        raise InputError(
            str(error.filename or folder),
            f"cannot install {name}: {error.strerror or error}",
            "set PT_MOBILE_CACHE to a folder that you can write to, on a disk with room",
        ) from error
    return folder


def _is_whole(folder: Path) -> bool:
    # The stamp holds the path, so that a cache that was moved is installed again.
    stamp = folder / _STAMP
    return stamp.is_file() and stamp.read_bytes() == bytes(folder)


def _fill_under_lock(name: str, folder: Path, fill: Callable[[Path], None]) -> None:
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process that is installing {name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if _is_whole(folder):
            return
        # A child that outlives a killed parent keeps the lock for as long as it can write.
        os.set_inheritable(lock.fileno(), True)
        say(f"Installing {name} into {folder}")
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir()
        fill(folder)
        (folder / _STAMP).write_bytes(bytes(folder))
