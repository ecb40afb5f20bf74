"""Copies a program and its files to an Android device, runs it there, and removes them again."""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import os
import posixpath
import re
import shlex
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ptandroid.adb import Device, find_adb
from ptmobile.errors import InputError, run_tool

# The one place where adb's user may both write and run a program.
_SCRATCH = "/data/local/tmp"
_SIGNALLED = 128

# The device sends HUP when the connection is lost, and the host could then remove nothing.
_SCRIPT = """\
root=${{0%/*}}
cd "$root/main" || exit
chmod 755 {program}
trap 'kill -9 $child; rm -rf "$root"; exit' HUP INT TERM
(
  export TMPDIR="$root" LD_LIBRARY_PATH={libraries} {environment}
  exec {command}
) &
child=$!
wait $child
echo "$1$?"
"""


def _check(device: Device, abi: str, level: int) -> str:
    """Refuses a device that cannot run the program, and describes any other."""
    names = ["ro.product.cpu.abilist", "ro.build.version.sdk", "ro.product.model"]
    abis, sdk, model = device.ask("; ".join(f"getprop {name}" for name in names))[-3:]
    if abi not in abis.split(","):
        raise InputError(
            device.serial,
            f"the program is for {abi}, and the device runs {abis or 'no ABI that it names'}",
            "choose the device's --config=android_*, or another device with ANDROID_SERIAL",
        )
    if sdk.isdigit() and int(sdk) < level:
        raise InputError(
            device.serial,
            f"the program needs API level {level}, and the device has {sdk}",
            "lower android_api_level or the archive's min_sdk, or use a newer device",
        )
    return f"{model} ({device.serial}, {abi}, API level {sdk})"


def _is_running(process: int) -> bool:
    try:
        os.getpgid(process)
    except (ProcessLookupError, OverflowError):
        return False
    return True


@contextlib.contextmanager
def _folder(device: Device) -> Iterator[str]:
    """A folder on the device, named after this process, which is removed afterwards.

    So are those of this machine's processes that have ended, which lost the connection too early.
    """
    machine = socket.gethostname()
    with contextlib.suppress(FileNotFoundError):  # Only Linux numbers processes by container.
        machine += f" {os.readlink('/proc/self/ns/pid')}"
    prefix = f"ptmobile-{hashlib.sha256(machine.encode()).hexdigest()[:8]}-"
    for name in device.ask(f"ls {_SCRATCH}"):
        match = re.fullmatch(prefix + r"(\d+)", name)
        if match and (int(match[1]) == os.getpid() or not _is_running(int(match[1]))):
            device.ask(f"rm -rf {_SCRATCH}/{name}")
    folder = f"{_SCRATCH}/{prefix}{os.getpid()}"
    try:
        yield folder
    finally:
        with contextlib.suppress(InputError):
            device.ask(f"rm -rf {folder}")


def _files(names: Sequence[str]) -> Iterator[Path]:
    for path in map(Path, names):
        yield from filter(Path.is_file, sorted(path.rglob("*"))) if path.is_dir() else [path]


def _redirect(command: Sequence[str], flags: Sequence[str]) -> tuple[list[str], dict[str, Path]]:
    """The command with a file on the device for each of these flags, and where each file goes."""
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    changed = []
    outputs: dict[str, Path] = {}
    words = iter(command)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in flags and (value := value if equals else next(words, "")):
            target = here / value
            if target.is_dir() or not target.parent.is_dir():
                fix = f"give {flag} a file in a folder that exists"
                raise InputError(str(target), "cannot be written", fix)
            name = f"../output-{len(outputs)}.out"
            outputs[name] = target
            word = f"{flag}={name}"
        changed.append(word)
    return changed, outputs


def _script(command: Sequence[str], files: Sequence[Path], environment: Sequence[str]) -> str:
    # Before Android 7 a program's own search path is ignored.
    folders = sorted({str(file.parent) for file in files if ".so" in file.suffixes})
    return _SCRIPT.format(
        program=shlex.quote(command[0]),
        libraries="".join(f'"$root/main/"{shlex.quote(folder)}:' for folder in folders)[:-1],
        environment=shlex.join(environment),
        command=shlex.join(command),
    )


def _fetch(device: Device, folder: str, outputs: Mapping[str, Path]) -> None:
    for name, target in outputs.items():
        try:
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                whole = Path(scratch) / "output"
                device.pull(posixpath.normpath(f"{folder}/main/{name}"), whole)
                whole.replace(target)
        except OSError as error:
            cause = f"cannot be written: {error.strerror}"
            raise InputError(str(target), cause, "choose another file") from error


def _run(options: argparse.Namespace) -> int:
    command, outputs = _redirect(options.command, options.output_flag)
    device = Device.choose(find_adb())
    print(f"Running on {_check(device, options.abi, options.api_level)}", flush=True)
    files = list(_files(options.file))

    def show(line: str) -> None:
        for name, target in outputs.items():
            line = line.replace(name, str(target))
        print(line, flush=True)

    with _folder(device) as folder, tempfile.NamedTemporaryFile() as script:
        for file in files:
            device.push(file, posixpath.normpath(f"{folder}/main/{file}"))
        # In a file, since an old device takes only short commands.
        script.write(os.fsencode(_script(command, files, options.env)))
        script.flush()
        device.push(Path(script.name), f"{folder}/run.sh")
        status = device.shell(lambda end: f"exec sh {folder}/run.sh {end}", show)
        if status == 0:
            _fetch(device, folder, outputs)
    if status > _SIGNALLED:
        print(
            f"error: signal {status - _SIGNALLED} ended the program. See `adb logcat` for why.",
            file=sys.stderr,
        )
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--abi", required=True)
    parser.add_argument("--api-level", type=int, required=True)
    parser.add_argument("--file", action="append", required=True, help="a file or a folder to copy")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--output-flag", action="append", default=[], help="names a file to fetch")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args(arguments)
    # Bazel ends a test that is interrupted or out of time with one of these.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(_SIGNALLED + number))
    return run_tool(lambda: _run(options))


if __name__ == "__main__":
    sys.exit(main())
