"""Times executables made of runtime/testing/benchmark_main.cc against each other."""

from __future__ import annotations

import json
import statistics
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dev.benchmark import process
from ptmobile.cases import read_inputs, write_plain

_FIGURES = ("load_ms", "latency_ms", "peak_rss_kb", "load_rss_kb")
_MILLISECONDS_PER_PROCESS = 500
_FEWEST_CALLS = 5
_MOST_CALLS = 2000


@dataclass(frozen=True)
class Contender:
    """An executable, the folder with its model.ptl and x.npy, and how to run it."""

    executable: Path
    model: Path
    threads: int = 1
    flags: tuple[str, ...] = ()
    first_arguments: tuple[str, ...] = ()  # a JVM's own


def model_labels(model: str) -> list[str]:
    """The targets that fill `model_folder`."""
    return [f"//tests/models:{model}/{file}" for file in ("model.ptl", "x.npy")]


def model_folder(outputs: Path, model: str) -> Path:
    """Where a test model is, among Bazel's outputs."""
    return outputs / "tests/models" / model


def run_once(contender: Contender, calls: int) -> Mapping[str, float]:
    """Starts one process, which loads the model and times this many calls."""
    files = ["--model", str(contender.model / "model.ptl")]
    counts = ["--threads", str(contender.threads), "--runs", str(calls)]
    program: list[str | Path] = [contender.executable, *contender.first_arguments]
    with tempfile.NamedTemporaryFile() as cases:
        if contender.first_arguments:  # The Java program reads the array itself.
            files += ["--input", str(contender.model / "x.npy")]
        else:
            write_plain(Path(cases.name), read_inputs([contender.model / "x.npy"]))
            files += ["--cases", cases.name]
        output = process.run([*program, *files, *counts, *contender.flags], capture=True)
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    return figures


def interleave(names: Sequence[str], rounds: int) -> Iterator[str]:
    """Every name once a round. Each round starts one further on, so that none is always first."""
    for start in range(rounds):
        yield from (names[(start + offset) % len(names)] for offset in range(len(names)))


def compare(
    contenders: Mapping[str, Contender],
    rounds: int,
    run: Callable[[Contender, int], Mapping[str, float]] = run_once,
) -> dict[str, float]:
    """The median over the rounds of each figure, as `<contender>/<figure>`."""
    # This round is not counted. It fills the page cache, and sets one number of calls for all.
    slowest = max(run(contender, 1)["latency_ms"] for contender in contenders.values())
    calls = round(_MILLISECONDS_PER_PROCESS / slowest) if slowest else _MOST_CALLS
    calls = min(max(calls, _FEWEST_CALLS), _MOST_CALLS)

    samples: dict[str, list[float]] = {}
    for name in interleave(list(contenders), rounds):
        figures = run(contenders[name], calls)
        # A negative figure is one that this kernel does not give. Java gives only its latency.
        for figure in (figure for figure in _FIGURES if figures.get(figure, -1) >= 0):
            samples.setdefault(f"{name}/{figure}", []).append(figures[figure])
    return {key: statistics.median(values) for key, values in samples.items()}
