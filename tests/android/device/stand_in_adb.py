"""Stands in for adb and its devices, and replies as adb 29 does. It opens no socket.

STAND_IN names a folder. Its `tmp` is the device's /data/local/tmp, and its `state.json` has:

  devices    The state of each, by its serial.
  properties What getprop gives.
  emulator   The words that come before a program, if it is not for this machine.
  shell      The device's shell, if it is not /bin/sh.
  legacy     Whether the device predates Android 7: its lines end in CRLF, and adb exits with 0.
  full       Whether its storage is.
  lose_at    Text. The connection is lost in the first command or line of output that has it.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(os.environ["STAND_IN"])
STATE = json.loads((ROOT / "state.json").read_text())


def local(text):
    return text.replace("/data/local/tmp", str(ROOT / "tmp"))


def loses_connection(text):
    if STATE.get("lose_at", "\0") not in text:
        return False
    (ROOT / "state.json").write_text(json.dumps(STATE | {"devices": {}}))
    return True


def script(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)


def push(source, target):
    failed = f"adb: error: failed to copy '{source}' to '{target}': "
    file = Path(local(target))
    file.parent.mkdir(parents=True, exist_ok=True)
    if loses_connection(target):
        sys.exit(failed + "couldn't read from device")
    if STATE.get("full"):
        sys.exit(failed + "remote write failed: No space left on device")
    data = Path(source).read_bytes()
    # A program names its loader near its start. This machine's kernel would not run it.
    is_program = data.startswith(b"\x7fELF") and (
        b"/ld-" in data[:1024] or b"/linker" in data[:1024]
    )
    if is_program and STATE.get("emulator"):
        real = file.with_name(file.name + ".elf")
        real.write_bytes(data)
        real.chmod(0o755)
        script(file, f'exec {shlex.join([*STATE["emulator"], str(real)])} "$@"')
    else:
        file.write_bytes(data)
    file.chmod(0o644)
    print(f"{source}: 1 file pushed.")


def pull(source, target):
    if not Path(local(source)).exists():
        sys.exit(f"adb: error: remote object '{source}' does not exist")
    shutil.copyfile(local(source), target)
    print(f"{source}: 1 file pulled.")


def shell(command):
    tools = ROOT / f"bin{os.getpid()}"
    cases = (f"{name}) echo {shlex.quote(text)};;" for name, text in STATE["properties"].items())
    script(tools / "getprop", "case $1 in", *cases, "*) echo;;", "esac")
    if "shell" in STATE:
        script(tools / "sh", f'exec {shlex.join(STATE["shell"])} "$@"')
    process = subprocess.Popen(
        ["/bin/sh", "-c", local(command)],
        env={"PATH": f"{tools}:/usr/bin:/bin"},
        cwd="/",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    # As adbd does when its client has gone, whatever ended that.
    watch = f"read _; kill -HUP {process.pid}"
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", watch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for line in process.stdout:
            if loses_connection(line.decode(errors="replace")):
                process.send_signal(signal.SIGHUP)
                process.wait()
                return 0
            sys.stdout.buffer.write(line.replace(b"\n", b"\r\n") if STATE.get("legacy") else line)
            sys.stdout.flush()
        status = process.wait()
        return 0 if STATE.get("legacy") else status
    finally:
        watcher.kill()


def main(arguments):
    if arguments == ["devices"]:
        print("* daemon not running; starting now", file=sys.stderr)
        print("List of devices attached")
        print("".join(f"{serial}\t{state}\n" for serial, state in STATE["devices"].items()))
        return 0
    flag, serial, command, *rest = arguments
    assert flag == "-s", arguments
    if serial not in STATE["devices"]:
        sys.exit(f"error: device '{serial}' not found")
    if STATE["devices"][serial] != "device":
        sys.exit(f"error: device {STATE['devices'][serial]}")
    return {"pull": pull, "push": push, "shell": shell}[command](*rest)


sys.exit(main(sys.argv[1:]))
