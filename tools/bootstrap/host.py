"""What the set-up needs from the machine that it runs on."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable

from ptmobile.errors import InputError, run_tool

EXIT_INTERRUPTED = 130

# Programs are linked against Debian 12's libraries, and need no symbol newer than this.
_OLDEST_GLIBC = (2, 35)
# As in toolchains/platforms.bzl, which only Python 3.11 can read through ptmobile.
_OTHER_HOSTS = {("Linux", "aarch64"): "linux_arm64", ("Darwin", "arm64"): "macos_arm64"}


def other_host() -> str | None:
    """This machine's name, if it can build but the pinned Bazel and clang do not run on it."""
    return _OTHER_HOSTS.get((platform.system(), platform.machine()))


def require_supported() -> None:
    """Refuses a machine that the pinned programs cannot run on."""
    system, machine = platform.system(), platform.machine()
    glibc = _glibc_version() if system == "Linux" else None
    if machine == "x86_64" and glibc and glibc >= _OLDEST_GLIBC:
        return
    found = f"{system} on {machine}"
    if system == "Linux":
        found += " with glibc {}.{}".format(*glibc) if glibc else " without glibc"
    raise InputError(
        "this host",
        f"{found} is not supported",
        "build on x86-64 Linux with glibc {}.{} or later, in a container if need be".format(
            *_OLDEST_GLIBC
        ),
    )


def _glibc_version() -> tuple[int, ...] | None:
    try:
        text = os.confstr("CS_GNU_LIBC_VERSION")
    except (OSError, ValueError):
        return None
    return tuple(int(part) for part in text.split()[1].split(".")[:2]) if text else None


def run_entry_point(main: Callable[[], int | None], *, any_host: bool = False) -> int:
    """Runs a command on a supported host, and gives its exit code. Ctrl-C leaves no traceback.

    With `any_host`, it may also run where `other_host` has a name.
    """

    def checked() -> int | None:
        if not (any_host and other_host()):
            require_supported()
        return main()

    try:
        return run_tool(checked)
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command again to carry on.", file=sys.stderr)
        return EXIT_INTERRUPTED
