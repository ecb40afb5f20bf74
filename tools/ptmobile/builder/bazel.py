"""Runs the pinned Bazel in the one workspace that `pt build` keeps in the user cache.

One workspace serves all of a user's projects, so the compiler and the sources are unpacked once.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptmobile import user_cache
from ptmobile.builder.progress import Progress
from ptmobile.catalog.data import ROOT
from ptmobile.errors import InputError

_LAUNCHER = [sys.executable, str(ROOT / "tools/bazel")]
_STARTUP = ["--nohome_rc", "--nosystem_rc", "--max_idle_secs=1800"]
_OPTIONS = [
    "--color=no",
    "--curses=no",
    "--show_result=0",
    # The events then name the messages of every action, as local files.
    "--build_event_publish_all_actions",
    "--nobuild_event_json_file_path_conversion",
    # Deleting the disk cache then fails no build.
    "--remote_download_all",
    # The build of a `pt` that was killed may still run while the next one rewrites the workspace.
    "--experimental_guard_against_concurrent_changes",
]
_EXIT_INTERRUPTED = 8


@dataclass(frozen=True)
class Site:
    """The files of a build in the user cache."""

    workspace: Path
    log: Path
    events: Path


def install() -> int:
    """Installs Bazel if need be, and gives the exit code. The launcher prints its own messages."""
    return subprocess.call([*_LAUNCHER, "--version"], stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def locked_site() -> Iterator[Site]:
    import fcntl  # Windows lacks it, and runs the other commands.

    folder = user_cache.root() / "build"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        fix = "set PT_MOBILE_CACHE to a folder that you can write to"
        raise InputError(str(folder), f"cannot be written: {error.strerror}", fix) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another `pt build` to finish", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield Site(folder / "workspace", folder / "bazel.log", folder / "events.json")


def run(site: Site, command: str, arguments: Sequence[str]) -> int:
    """Shows progress, and gives the exit code. On an interrupt it waits for Bazel to stop."""
    site.events.unlink(missing_ok=True)
    options = [*_OPTIONS, f"--build_event_json_file={site.events}", *arguments]
    # In a session of its own, Bazel gets one signal, from us, however we were interrupted.
    with subprocess.Popen(
        [*_LAUNCHER, *_STARTUP, command, *options],
        cwd=site.workspace,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout
        try:
            _follow(process.stdout.fileno(), site.log)
        except BaseException:
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    if process.returncode == _EXIT_INTERRUPTED:
        raise KeyboardInterrupt
    return process.returncode


def _follow(pipe: int, log: Path) -> None:
    progress, rest = Progress(sys.stderr), b""
    with log.open("wb", buffering=0) as file, contextlib.ExitStack() as stack:
        stack.callback(progress.clear)
        while True:
            if select.select([pipe], [], [], 1)[0]:
                if not (chunk := os.read(pipe, 1 << 16)):
                    return
                file.write(chunk)
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    progress.read(line.decode(errors="replace"))
            progress.show()
