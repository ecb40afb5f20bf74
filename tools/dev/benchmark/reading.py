"""The `reading` section: what the build's `read` step costs for a model of 1 GB."""

from __future__ import annotations

import os
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from bootstrap import pins
from dev.benchmark.results import Results
from ptmobile.errors import InputError

_MODEL = pins.PROJECT / "tests/python/models/fixtures/methods.ptl"
_MEGABYTE = bytes(10**6)


def enlarge(out: Path, megabytes: int) -> None:
    """Copies a small model, with that many bytes more behind its first tensor."""
    with zipfile.ZipFile(_MODEL) as source, zipfile.ZipFile(out, "w") as target:
        for name in source.namelist():
            with target.open(name, "w", force_zip64=True) as record:
                record.write(source.read(name))
                for _ in range(megabytes if name.endswith("/data/0") else 0):
                    record.write(_MEGABYTE)


def measure(results: Results, work: Path, megabytes: int = 1000) -> None:
    """Times the step's whole process, Python's start included."""
    with tempfile.TemporaryDirectory(dir=work) as folder:
        model = Path(folder) / "model.ptl"
        enlarge(model, megabytes)
        command = [sys.executable, "-m", "ptmobile.steps", "read", str(model), "--name", model.name]
        command += ["--out", f"{folder}/needs.json"]
        environment = os.environ | {"PYTHONPATH": str(pins.PROJECT / "tools")}
        start = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, environment), 0)
        seconds = time.monotonic() - start
    if status:
        raise InputError(model.name, "could not be read", "correct what is printed above")
    figures = {
        "wall_ms": 1000 * seconds,
        "cpu_ms": 1000 * (usage.ru_utime + usage.ru_stime),
        "peak_rss_kb": usage.ru_maxrss,
    }
    results.replace("reading", figures)
