"""The `baseline` section: builds PyTorch's own lite runtime, and our benchmark program on it."""

from __future__ import annotations

import json
import re
import resource
import shlex
from collections.abc import Sequence
from pathlib import Path

from bootstrap import cache, pins
from dev.benchmark import baseline_configure, baseline_sources, machine, process, size
from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import TRACED_MODEL
from ptmobile.errors import InputError

_LIBRARIES = (
    "torch_cpu",
    "c10",
    "XNNPACK",
    "microkernels-prod",
    "pytorch_qnnpack",
    "cpuinfo",
    "pthreadpool",
    "fmt",
    "clog",
    "eigen_blas",
)
_PROGRAM = ("benchmark_main.cc", "case_file.cc", "command_line.cc", "files.cc", "measuring.cc")
# The program is compiled with the defines and headers of this file, so that the ABI agrees.
_FLAGS_LIKE = "torch/csrc/jit/mobile/import.cpp"


def executable(build: Path) -> Path:
    """The benchmark program of one variant."""
    return build / "benchmark"


def measure(bazel: Bazel, results: Results, variants: Sequence[str], folder: Path) -> None:
    """Builds each variant, or carries on with it, and records its size and cost."""
    for variant in variants:
        build = folder / variant
        if (build / "build.ninja").exists():
            _require_eigen(build)
        else:
            pytorch = baseline_sources.unpack(folder / "src")
            trace = _trace(bazel) if variant == "traced" else None
            build.mkdir(exist_ok=True)
            _write_cost(build, 0)
            baseline_configure.configure(bazel, pytorch, build, trace)
        # The variants generate some of the same files in src/, so that after one has been built,
        # Ninja would find work in the other.
        if not executable(build).exists():
            compile_libraries(build)
        link(build)
        figures = size.sizes(executable(build)) | {"eigen": 1}
        if (cost := read_cost(build)) is None:
            cache.say(f"{build} has no cost.json, so its build time is unknown")
        else:
            figures |= {"cpu_seconds": cost, "seconds": cost / machine.cores()}
        results.replace(f"baseline/{variant}", figures)


def _require_eigen(build: Path) -> None:
    if not re.search(r"^USE_BLAS:\w+=ON$", _read(build / "CMakeCache.txt"), re.M):
        raise InputError(str(build), "was configured without Eigen", "delete it to build it anew")


def _trace(bazel: Bazel) -> Path:
    name = f"{TRACED_MODEL}_trace"
    return bazel.build([f"//benchmark:{name}"]) / f"benchmark/{name}.yaml"


def read_cost(build: Path) -> float | None:
    """The CPU seconds spent on this build so far, or None if they were not all recorded."""
    file = build / "cost.json"
    try:
        return float(json.loads(file.read_bytes())["cpu_seconds"])
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(
            str(file), 'is not of the form {"cpu_seconds": N}', "correct it, or delete it"
        ) from error


def _write_cost(build: Path, seconds: float) -> None:
    (build / "cost.json").write_text(json.dumps({"cpu_seconds": round(seconds, 1)}) + "\n")


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_libraries(build: Path) -> None:
    """Runs Ninja, and adds what that costs to cost.json, also if it stops early."""
    # Another version of Ninja may not trust this one's log, and would compile everything again.
    chosen = re.search(r"^CMAKE_MAKE_PROGRAM:\w+=(.+)", _read(build / "CMakeCache.txt"), re.M)
    command = [chosen[1] if chosen else "ninja", f"-j{machine.cores()}", *_LIBRARIES]
    cost, before = read_cost(build), _children_cpu_seconds()
    try:
        process.run(command, cwd=build, env=baseline_configure.environment())
    finally:
        if cost is not None:
            _write_cost(build, cost + _children_cpu_seconds() - before)


def compiler_and_flags(command: str) -> list[str]:
    """The compiler of a command line, and those of its flags that choose defines and headers."""
    compiler, *words = shlex.split(command)
    kept = [compiler]
    for previous, word in zip(["", *words], words, strict=False):
        if word.startswith(("-D", "-I", "-isystem", "-std=")) or previous == "-isystem":
            kept.append(word)
    return kept


def link(build: Path) -> None:
    """Makes the stripped program, without the code that it cannot reach."""
    entries = json.loads(_read(build / "compile_commands.json"))
    command = next(entry["command"] for entry in entries if entry["file"].endswith(_FLAGS_LIKE))
    registering, *others = (str(build / f"lib/lib{name}.a") for name in _LIBRARIES)
    partial = executable(build).with_suffix(".partial")
    cache.say(f"Linking {executable(build)}")
    flags = ["-DPTMOBILE_BASELINE", f"-I{pins.PROJECT}", "-O2", "-fvisibility=hidden", "-pthread"]
    flags += ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,--icf=safe,--strip-all"]
    sources = [pins.PROJECT / "runtime/testing" / source for source in _PROGRAM]
    libraries = ["-Wl,--whole-archive", registering, "-Wl,--no-whole-archive", *others]
    process.run([*compiler_and_flags(command), *flags, *sources, *libraries, "-o", partial])
    partial.replace(executable(build))


def _read(file: Path) -> str:
    try:
        return file.read_text()
    except OSError as error:
        raise InputError(
            str(file), f"cannot be read: {error.strerror}", f"delete {file.parent} to build it anew"
        ) from error
