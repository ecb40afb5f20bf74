"""A user's module that depends on this project, and what its builds cost."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from bootstrap import pins
from dev.benchmark.bazel import Bazel

_TEMPLATE = pins.PROJECT / "benchmark/workspace"


def create_module(scratch: Path) -> Bazel:
    """Makes a module that depends on this project, with all its build state under `scratch`."""
    module = scratch / "module"
    module.mkdir()
    shutil.copyfile(_TEMPLATE / "root.BUILD", module / "BUILD.bazel")
    shutil.copyfile(_TEMPLATE / "root.MODULE.bazel", module / "MODULE.bazel")
    shutil.copyfile(pins.PROJECT / "rules/configs.bazelrc", module / ".bazelrc")
    (module / "WORKSPACE.bzlmod").touch()
    with (module / ".bazelrc").open("a") as options:
        options.write(f"common '--override_module=rules_pytorch_mobile={pins.PROJECT}'\n")
        options.write(f"build '--disk_cache={scratch / 'disk'}'\n")
        options.write("build --incompatible_strict_action_env\n")
    return Bazel(module, (f"--output_base={scratch / 'output'}",))


def timed_build(bazel: Bazel, scratch: Path, *arguments: str) -> dict[str, float]:
    """Builds in the module under `scratch`, and gives the wall time and the CPU time."""
    cpu_before, start = _server_cpu_seconds(scratch / "output"), time.monotonic()
    bazel.run("build", *arguments)
    return {
        "seconds": time.monotonic() - start,
        "cpu_seconds": _server_cpu_seconds(scratch / "output") - cpu_before,
    }


def _server_cpu_seconds(output_base: Path) -> float:
    """What Bazel's server and its finished actions have used. They are not our children."""
    try:
        pid = int((output_base / "server/server.pid.txt").read_text())
        return cpu_seconds(Path(f"/proc/{pid}/stat").read_text())
    except FileNotFoundError:
        return 0


def cpu_seconds(stat: str) -> float:
    """The sum of utime, stime, cutime and cstime in a line of /proc/<pid>/stat."""
    after_name = stat.rpartition(")")[2].split()
    return sum(int(ticks) for ticks in after_name[11:15]) / os.sysconf("SC_CLK_TCK")
