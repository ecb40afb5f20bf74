"""Runs clang-tidy on our own C++: the files that the arguments name, or else all of them."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from bootstrap import cache, conda, host, pins
from ptmobile.catalog.parts import load_parts

# An empty file that can include whatever one of ours can. Its flags serve for them all.
_PROBE = "//tools/dev:tidy_probe"
# A part of the runtime is compiled after the prelude and a slice, as PyTorch's files are.
_PRELUDE = [
    *(f'-DPT_{kind}=""' for kind in ("CLASSES", "OPERATORS", "STUBS")),
    "-DPT_DTYPES=",
    *("-include", "runtime/stubs/prelude.h", "-include", "runtime/stubs/slice.h"),
]


def main(files: Sequence[str]) -> int:
    found = (file for top in ("app", "runtime") for file in (pins.PROJECT / top).rglob("*.cc"))
    ours = [str(file.relative_to(pins.PROJECT)) for file in found if file.parent.name != "stubs"]
    packages = pins.read("conda")["clang_tidy"]["packages"]
    prefix = cache.install_once("clang-tidy", packages, partial(conda.install, packages))
    _bazel("build", _PROBE)
    root, flags = _bazel("info", "execution_root").strip(), _flags()

    def check(file: str) -> bool:
        command = [str(prefix / "bin/clang-tidy"), f"--config-file={pins.PROJECT}/.clang-tidy"]
        prelude = _PRELUDE if file in load_parts() else []
        command += ["--quiet", file, "--", *flags, *prelude]
        result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
        print(result.stdout + result.stderr if result.returncode else f"{file}: ok", flush=True)
        return not result.returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, files or sorted(ours)))) else 1


def _bazel(*arguments: str) -> str:
    command = [str(pins.PROJECT / "tools/bazel"), *arguments]
    result = subprocess.run(command, cwd=pins.PROJECT, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def _flags() -> list[str]:
    query = f"mnemonic(CppCompile, {_PROBE})"
    graph = json.loads(_bazel("aquery", "--output=jsonproto", "--noinclude_artifacts", query))
    clang, *flags = graph["actions"][0]["arguments"]
    # clang-tidy drops the flags that name outputs, but would take the probe for a second source.
    flags = [flag for flag in flags if not flag.endswith(".cc")]
    return [*flags, f"-resource-dir={Path(clang).parents[1]}/lib/clang/19"]


if __name__ == "__main__":
    sys.exit(host.run_entry_point(lambda: main(sys.argv[1:])))
