"""Makes workers take turns. A worker is a process that holds one model on one runtime.

A worker loads its model, checks the results, and prints a line of JSON: `added_kb`, the peak
memory that this added, or an `error`. Then, for each number that it reads, it makes that many
calls and prints their total `wall_ms` and `cpu_ms`. It ends with its input.
"""

from __future__ import annotations

import json
import signal
import statistics
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, Any

from dev.benchmark import timing


class WorkerError(Exception):
    """A worker cannot run its model, or gives wrong results."""


class Worker:
    """It is stopped between its turns, since idle threads spin and would slow the next worker."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.added_kb: float = self._answer()["added_kb"]
        process.send_signal(signal.SIGSTOP)

    def turn(self, calls: int, clock: str) -> float:
        """The mean milliseconds of a call. One more call comes first, to fill the CPU's caches."""
        self._process.send_signal(signal.SIGCONT)
        self._call(1)
        total: float = self._call(calls)[clock]
        self._process.send_signal(signal.SIGSTOP)
        return total / calls

    def _call(self, count: int) -> dict[str, Any]:
        assert self._process.stdin
        print(count, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout
        # A runtime may print messages of its own.
        line = next((line for line in self._process.stdout if line.startswith('{"')), None)
        if line is None:
            raise WorkerError(f"it ended with exit code {self._process.wait()}")
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise WorkerError(answer["error"])
        return answer


@contextmanager
def running(command: Sequence[str], log: IO[str] | None = None) -> Iterator[subprocess.Popen[str]]:
    """A process that ends with the block. Its standard error goes to `log`, or else to ours."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def medians(
    workers: Mapping[str, Worker], rounds: int, clock: str, turn_ms: float
) -> dict[str, float]:
    """Each worker's median over its turns, which last about `turn_ms`, or else one call."""
    calls = {
        name: max(1, round(turn_ms / max(worker.turn(1, "wall_ms"), 0.01)))
        for name, worker in workers.items()
    }
    samples: dict[str, list[float]] = {name: [] for name in workers}
    for name in timing.interleave(list(workers), rounds):
        samples[name].append(workers[name].turn(calls[name], clock))
    return {name: statistics.median(values) for name, values in samples.items()}
