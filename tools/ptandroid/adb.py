"""Finds adb and the one device that it should use, and runs its commands there."""

from __future__ import annotations

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ptmobile.errors import InputError

_SERIAL = "ANDROID_SERIAL"
_RECONNECT = "check the cable or the network, and run it again"
_FIXES = {
    "no permissions": "add a udev rule for the device, and connect it again",
    "unauthorized": "unlock the device, and allow this computer to debug it",
}


def find_adb() -> str:
    if named := os.environ.get("ADB"):
        if found := shutil.which(named):
            return found
        raise InputError("ADB", f"is {named}, which is not a program", "set it to adb's full path")
    homes = filter(None, map(os.environ.get, ["ANDROID_HOME", "ANDROID_SDK_ROOT"]))
    for candidate in [*(f"{home}/platform-tools/adb" for home in homes), "adb"]:
        if found := shutil.which(candidate):
            return found
    raise InputError(
        "adb",
        "is needed to run on Android, and is neither in ANDROID_HOME nor on the PATH",
        "install the SDK's platform tools, or set ADB to adb's full path",
    )


def _run(*command: str) -> tuple[bool, str]:
    """Whether a command succeeded, and all that it printed."""
    result = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return result.returncode == 0, result.stdout.decode(errors="replace").strip()


def _states(adb: str) -> dict[str, str]:
    succeeded, text = _run(adb, "devices")
    if not succeeded:
        raise InputError(adb, f"cannot list the devices: {text}", "run `adb kill-server`")
    return dict(re.findall(r"^(.+)\t(.+?)\r?$", text, re.MULTILINE))


@dataclass(frozen=True)
class Device:
    adb: str
    serial: str

    @classmethod
    def choose(cls, adb: str) -> Device:
        """The device that ANDROID_SERIAL names, or else the only one."""
        states = _states(adb)
        listed = ", ".join(states)
        serial = os.environ.get(_SERIAL)
        if not states:
            fix = "connect one with USB debugging on, or start an emulator"
            raise InputError("adb", "no Android device is attached", fix)
        if serial and serial not in states:
            raise InputError(_SERIAL, f"is {serial}, which is not attached", f"use one of {listed}")
        if not serial and len(states) > 1:
            raise InputError(
                "adb", "several devices are attached", f"set {_SERIAL} to one of {listed}"
            )
        serial = serial or next(iter(states))
        if (state := states[serial]) != "device":
            fixes = (fix for start, fix in _FIXES.items() if state.startswith(start))
            raise InputError(serial, f"the device is not ready: {state}", next(fixes, _RECONNECT))
        return cls(adb, serial)

    def push(self, file: Path, to: str) -> None:
        # adb would copy a link as a link.
        self._copy("push", str(file.resolve()), to)

    def pull(self, file: str, to: Path) -> None:
        self._copy("pull", file, str(to))

    def _copy(self, direction: str, source: str, target: str) -> None:
        succeeded, text = _run(self.adb, "-s", self.serial, direction, source, target)
        if succeeded:
            return
        if _states(self.adb).get(self.serial) != "device":
            raise self._lost(text)
        fix = "make room on the device" if direction == "push" else "check the free disk space"
        raise InputError(self.serial, f"adb {direction} failed: {text}", fix)

    def ask(self, command: str) -> list[str]:
        """The lines that a shell command prints."""
        lines: list[str] = []
        self.shell(lambda end: f"{command}; echo {end}$?", lines.append)
        return lines

    def shell(self, command: Callable[[str], str], show: Callable[[str], None]) -> int:
        """Runs `command(end)`, which must last print `end` and a status, and gives that status.

        adb's own status will not do. It is 0 for any command before Android 7, and may be 0 after
        the connection was lost.
        """
        end = f"end-{secrets.token_hex(4)}-"
        status = None
        with subprocess.Popen(
            [self.adb, "-s", self.serial, "shell", command(end)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            try:
                for data in process.stdout or ():
                    text, ended, rest = data.decode(errors="replace").rstrip("\r\n").partition(end)
                    if text or not ended:
                        show(text)
                    if rest.isdigit():
                        status = int(rest)
            except BaseException:
                process.kill()
                raise
        if status is None:
            raise self._lost()
        return status

    def _lost(self, detail: str = "") -> InputError:
        cause = "the connection to the device was lost" + (f" ({detail})" if detail else "")
        return InputError(self.serial, cause, _RECONNECT)
