"""Runs the linters and the tests, goes on after a failure, and ends with the count."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bootstrap import cache, conda, pins, pip
from dev.testing import tally
from dev.testing.tally import Tally
from ptmobile.catalog.platforms import PLATFORMS

_GROUPS = ("lint", "python", "bazel", "e2e")
_DRIVE_BAZEL = ("tests/toolchains", "tests/e2e")
_NOT_OURS = ("build", "dist")
_STARLARK_SUFFIXES = (".BUILD", ".bazel", ".bzl", ".bzlmod")
_BESIDE_LLD = re.compile(r"/((lib)?clang|llvm-tools)")
# The configs that --full tests under, and the tags of the tests for each.
_OTHER_CONFIGS = (
    ("static_dispatch", "static"),
    ("no_xnnpack", "no_xnnpack"),
    ("no_qnnpack", "no_qnnpack"),
    ("sanitizers", "sanitizers"),
    *((name, ",".join(entry["test_tags"])) for name, entry in PLATFORMS.items() if "qemu" in entry),
    ("linux_armv7 no_xnnpack", "armv7_no_xnnpack"),
)


@dataclass(frozen=True)
class Step:
    """One command. It is given a path that it may write its report to."""

    group: str
    name: str
    run: Callable[[Path], Tally]


def main(arguments: Sequence[str]) -> int:
    """Runs tools/test."""
    parser = argparse.ArgumentParser(prog="tools/test", description=__doc__)
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument("--fast", action="store_true", help="skip all that compiles C++")
    depth.add_argument("--full", action="store_true", help="add ARM under qemu, and slow tests")
    parser.add_argument("--only", action="append", choices=_GROUPS, help="run just this group")
    options = parser.parse_args(arguments)
    steps = _steps(_install_tools(), fast=options.fast, full=options.full)
    return run([step for step in steps if step.group in (options.only or _GROUPS)])


def run(steps: Sequence[Step]) -> int:
    """Runs every step, prints the counts, and gives the exit code."""
    tallies = {}
    with tempfile.TemporaryDirectory() as reports:
        for index, step in enumerate(steps):
            print(f"\n== {step.name}", flush=True)
            result = step.run(Path(reports) / str(index))
            if not result.passed and not result.failed:
                print("error: this step ran no test", flush=True)
            tallies[step.name] = result.given_outcome(result.passed > 0)
    total = sum(tallies.values(), Tally())
    print()
    for skip in dict.fromkeys(total.skipped):
        print(f"skipped {skip}")
    for name, one in tallies.items():
        verdict = f"FAILED {one.failed} of {one.passed + one.failed}" if one.failed else "ok"
        print(f"{name:<40}{verdict}" + (f", skipped {len(one.skipped)}" if one.skipped else ""))
    print(f"{total.passed} passed, {total.failed} failed")
    return 1 if total.failed else 0


def _install_tools() -> Path:
    programs = pins.read("conda")["test"]["packages"]
    wheels = pins.read("python")["test"]["packages"]

    def fill(prefix: Path) -> None:
        conda.install(programs, prefix)
        cache.say(f"  installing {len(wheels)} Python packages")
        python = str(prefix / "bin/python")
        subprocess.run(
            [python, "-Im", "ensurepip"], capture_output=True, check=False, close_fds=False
        )
        pip.install(python, wheels, ["--ignore-installed"])

    return cache.install_once("test-tools", [programs, wheels], fill) / "bin"


def _install_programs(*, full: bool) -> list[Path]:
    """The folders of the programs that the Python tests run: the pinned lld, and a browser."""
    clang = pins.read("conda")["clang"]["packages"]
    groups = {"lld": {path: sha for path, sha in clang.items() if not _BESIDE_LLD.search(path)}}
    if full:
        groups["firefox"] = pins.read("browser")["firefox"]["packages"]
    return [
        cache.install_once(name, packages, partial(conda.install, packages)) / "bin"
        for name, packages in groups.items()
    ]


def _steps(tools: Path, *, fast: bool, full: bool) -> Iterator[Step]:
    files = list(_files())
    scripts = [file for file in files if _is_python(file)]
    sources = [file for file in scripts if not _is_test(file)]
    starlark = [file for file in files if _is_starlark(file)]
    python = [str(tools / "python"), "-sP"]
    linters = {
        "ruff check": [str(tools / "ruff"), "check", "--output-format=concise", *scripts],
        "ruff format": [str(tools / "ruff"), "format", "--diff", *scripts],
        "mypy": [*python, "-m", "mypy", *sources],
        "buildifier": [str(tools / "buildifier"), "-mode=check", "-lint=warn", *starlark],
        "starlark-go": [*python, "tools/dev/testing/parse_starlark.py", *starlark],
    }
    for name, command in linters.items():
        yield Step("lint", name, partial(_lint, command))

    pytest = [*python, "-m", "pytest", "-q", *([] if full else ["-m", "not full"])]
    yield Step("python", "pytest", partial(_unit_tests, [*pytest, "tests/python"], full))

    if fast:
        filters = ["--test_tag_filters=fast,-full", "--build_tests_only"]
    else:
        filters = [] if full else ["--test_tag_filters=-full", "--build_tag_filters=-full"]
    yield Step("bazel", "bazel test", partial(_bazel, filters))
    for configs, tag in _OTHER_CONFIGS if full else ():
        filters = [f"--config={config}" for config in configs.split()]
        filters += [f"--test_tag_filters={tag}", "--build_tests_only"]
        yield Step("bazel", f"bazel test, {configs}", partial(_bazel, filters))

    if full:
        tidy = ["env", "PYTHONPATH=tools", *python, "-m", "dev.tidy"]
        yield Step("bazel", "clang-tidy", partial(_lint, tidy))

    if not fast:
        folders = [folder for folder in _DRIVE_BAZEL if (pins.PROJECT / folder).is_dir()]
        yield Step("e2e", "pytest, end to end", partial(_pytest, [*pytest, *folders]))


def _files() -> Iterator[str]:
    for folder, folders, files in os.walk(pins.PROJECT):
        here = Path(folder).relative_to(pins.PROJECT)
        folders[:] = sorted(x for x in folders if x[0] != "." and str(here / x) not in _NOT_OURS)
        yield from (str(here / file) for file in sorted(files))


def _is_python(file: str) -> bool:
    path = pins.PROJECT / file
    if path.suffix or not path.is_file():
        return path.suffix == ".py"
    return path.read_bytes().startswith(b"#!/usr/bin/env python")


def _is_test(file: str) -> bool:
    return file.startswith("tests/") or file.endswith("_test.py")


def _is_starlark(file: str) -> bool:
    return file.endswith(_STARLARK_SUFFIXES) or Path(file).name in ("BUILD", "WORKSPACE")


def _call(command: Sequence[str], programs: Sequence[Path] = ()) -> int:
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
    environment["PATH"] = os.pathsep.join([*map(str, programs), *os.get_exec_path()])
    return subprocess.call(command, cwd=pins.PROJECT, env=environment)


def _lint(command: Sequence[str], _report: Path) -> Tally:
    return Tally(failed=1) if _call(command) else Tally(passed=1)


def _unit_tests(command: Sequence[str], full: bool, report: Path) -> Tally:
    return _pytest(command, report, _install_programs(full=full))


def _pytest(command: Sequence[str], report: Path, programs: Sequence[Path] = ()) -> Tally:
    code = _call([*command, "--continue-on-collection-errors", f"--junitxml={report}"], programs)
    return tally.from_junit(report).given_outcome(code == 0)


def _bazel(options: Sequence[str], report: Path) -> Tally:
    bazel = str(pins.PROJECT / "tools/bazel")
    events = [f"--build_event_json_file={report}", "--nobuild_event_json_file_path_conversion"]
    code = _call([bazel, "test", "//...", "--keep_going", *events, *options])
    return tally.from_build_events(report).given_outcome(code == 0)
