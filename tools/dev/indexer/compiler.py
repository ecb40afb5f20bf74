"""Compiles files to LLVM IR and keeps their summaries, so that a rerun redoes only what changed."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from dev.indexer.ir import Summary, summarise
from dev.indexer.policy import FILE
from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.errors import InputError

PRELUDE = "runtime/stubs/prelude.h"
_TARGETS = {
    entry["architecture"]: [f"--target={entry['triple']}", *entry["cpu_flags"]]
    for entry in PLATFORMS.values()
    if entry["os"] == "linux"
}


@dataclass(frozen=True)
class Unit:
    """One translation unit."""

    name: str
    architecture: str
    text: str
    included: str = ""  # the text of the source that it includes
    language: str = "c++"
    uses_prelude: bool = True
    section: str = ""


@dataclass(frozen=True)
class Compiler:
    clang: Path
    sysroots: Mapping[str, Path]
    includes: Sequence[Path]
    work: Path  # for one state of the headers, whose changes no unit shows

    def summarise(self, units: Sequence[Unit]) -> list[Summary]:
        self.work.mkdir(parents=True, exist_ok=True)
        missing = [unit for unit in units if not self._kept(unit).exists()]
        with ProcessPoolExecutor() as pool:
            list(pool.map(self._precompile, {u.architecture for u in missing if u.uses_prelude}))
            for done, unit in enumerate(pool.map(self._compile, missing), 1):
                print(f"[{done}/{len(missing)}] {unit.architecture} {unit.name}", file=sys.stderr)
        return [json.loads(self._kept(unit).read_bytes()) for unit in units]

    def _kept(self, unit: Unit) -> Path:
        key = "\0".join((unit.architecture, unit.text, unit.included))
        return self.work / f"{hashlib.sha256(key.encode()).hexdigest()}.json"

    def _run(self, name: str, architecture: str, arguments: Sequence[str], text: str) -> str:
        sysroot = self.sysroots[architecture]
        command = [str(self.clang), "--no-default-config", *_TARGETS[architecture]]
        command += [f"--sysroot={sysroot}", f"--gcc-toolchain={sysroot}/usr", "-w", "-DNDEBUG"]
        command += [*(f"-I{folder}" for folder in self.includes), *arguments, "-"]
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if result.returncode:
            cause = f"does not compile for {architecture}:\n{result.stderr[:3000]}"
            raise InputError(name, cause, f"mend the file, or add it to left_out in {FILE}")
        return result.stdout

    def _precompile(self, architecture: str) -> None:
        arguments = ["-std=c++17", "-fpch-instantiate-templates", "-xc++-header"]
        arguments += ["-o", str(self.work / f"{architecture}.pch")]
        self._run(PRELUDE, architecture, arguments, f'#include "{PRELUDE}"\n')

    def _compile(self, unit: Unit) -> Unit:
        arguments = ["-S", "-emit-llvm", "-o-", f"-x{unit.language}"]
        arguments += ["-std=c++17"] if unit.language == "c++" else []
        if unit.uses_prelude:
            arguments += ["-include-pch", str(self.work / f"{unit.architecture}.pch")]
        summary = summarise(self._run(unit.name, unit.architecture, arguments, unit.text))
        partial = self._kept(unit).with_suffix(".partial")
        partial.write_text(json.dumps(summary), encoding="utf-8")
        partial.replace(self._kept(unit))
        return unit
