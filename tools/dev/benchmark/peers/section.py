"""Runs the chosen parts of the race, and saves each model's figures as it finishes."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bootstrap import cache
from dev.benchmark.bazel import Bazel
from dev.benchmark.module import create_module, timed_build
from dev.benchmark.peers import environment, files, race
from dev.benchmark.peers.entries import OURS, PARTS, PEERS, Entry
from dev.benchmark.results import Results
from dev.benchmark.subjects import THREADS
from ptmobile.errors import InputError

_TURN_MS = 50
# Long enough for the scheduler to take a core away many times.
_BUSY_TURN_MS = 250
# It ends with its parent, whatever happens to that.
_SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**6))"

Choice = Mapping[str, Sequence[Entry]]


def choose(parts: Sequence[str], models: Sequence[str] | None) -> Choice:
    """The entries of each part. A cold build is compared with the other, so both are built."""
    chosen = {
        part: [entry for entry in entries if models is None or entry.name in models]
        for part, entries in PARTS.items()
        if part in parts
    }
    return {p: PARTS[p] if p == "cold_build" else some for p, some in chosen.items() if some}


def prepare(bazel: Bazel, work: Path, choice: Choice, *, workers: bool) -> Path:
    """Makes every model file, and gives Bazel's outputs."""
    raced = [e for part in choice if part not in ("busy", "cold_build") for e in choice[part]]
    files.prepare_peers(bazel, work, raced)
    entries = [entry for some in choice.values() for entry in some]
    return files.build_ours(bazel, entries, workers=workers and list(choice) != ["cold_build"])


def measure(
    bazel: Bazel, results: Results, work: Path, choice: Choice, threads: Sequence[int], rounds: int
) -> None:
    """A peer that fails on a model is left out. If ours does, this fails after the other models."""
    track = _Track(prepare(bazel, work, choice, workers=True), work, rounds)
    failed = []
    for part, entries in choice.items():
        if part == "cold_build":
            results.replace("peers_cold_build", track.cold_builds(entries))
            continue
        for entry in entries:
            try:
                if part == "busy":
                    results.replace(f"peers_busy/{entry.name}", track.busy(entry))
                    continue
                for count in threads:
                    results.replace(
                        f"peers/{entry.name}/{count}", track.against_peers(entry, count)
                    )
            except race.WorkerError as error:
                cache.say(f"  Our runtime failed: {error}")
                results.replace(f"peers{'_busy' if part == 'busy' else ''}/{entry.name}", {})
                failed.append(entry.label)
    if failed:
        cause = "our runtime failed, or gave other results than eager PyTorch"
        raise InputError(", ".join(failed), cause, "correct what it printed above")


@dataclass(frozen=True)
class _Track:
    outputs: Path
    work: Path
    rounds: int

    def against_peers(self, entry: Entry, threads: int) -> dict[str, float]:
        cache.say(f"Racing {entry.name} on {threads} thread{'s' * (threads > 1)}")
        with ExitStack() as stack:
            workers = {OURS: self._ours(stack, entry, threads)}
            for peer, title in PEERS.items():
                try:
                    workers[peer] = self._peer(stack, entry, threads, peer)
                except race.WorkerError as error:
                    cache.say(
                        f"  {title} is not run: {error} (in {files.folder(self.work, entry)})"
                    )
            # On one thread, CPU time is the same figure with less of the machine's noise.
            clock = "cpu_ms" if threads == 1 else "wall_ms"
            times = race.medians(workers, self.rounds, clock, _TURN_MS)
        cache.say("  " + ", ".join(f"{name} {time:.3f} ms" for name, time in times.items()))
        figures = {f"{name}/ms": time for name, time in times.items()}
        return figures | {f"{name}/added_kb": worker.added_kb for name, worker in workers.items()}

    def busy(self, entry: Entry) -> dict[str, float]:
        cache.say(f"Timing {entry.name} while both cores are busy")
        with _two_cores(), ExitStack() as stack:
            workers = {f"{count}/ms": self._ours(stack, entry, count) for count in THREADS}
            for _ in range(2):
                stack.enter_context(race.running([sys.executable, "-c", _SPIN]))
            return race.medians(workers, self.rounds, "wall_ms", _BUSY_TURN_MS)

    def cold_builds(self, entries: Sequence[Entry]) -> dict[str, float]:
        figures: dict[str, float] = {}
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            scratch = Path(folder)
            bazel = create_module(scratch)
            try:
                for entry in entries:
                    cache.say(f"Timing a cold build for {entry.name}")
                    model = files.our_file(self.outputs, entry, ".ptl")
                    shutil.copyfile(model, bazel.workspace / "model.ptl")
                    # Downloading and unpacking are not timed.
                    bazel.run("build", "--nobuild", "//:untraced")
                    bazel.run("clean")
                    bazel.run("shutdown")
                    times = timed_build(bazel, scratch, "--disk_cache=", "//:untraced")
                    figures |= {f"{entry.name}/{key}": value for key, value in times.items()}
            finally:
                bazel.run("shutdown")
        return figures

    def _ours(self, stack: ExitStack, entry: Entry, threads: int) -> race.Worker:
        command = [
            str(self.outputs / "benchmark/peers" / entry.worker),
            f"--model={files.our_file(self.outputs, entry, '.ptl')}",
            f"--cases={files.our_file(self.outputs, entry, '.cases')}",
            f"--threads={threads}",
            f"--max-error={entry.max_error}",
        ]
        return race.Worker(stack.enter_context(race.running(command)))

    def _peer(self, stack: ExitStack, entry: Entry, threads: int, peer: str) -> race.Worker:
        folder, prepared = files.folder(self.work, entry), files.prepared(self.work, entry)[peer]
        if "error" in prepared:
            raise race.WorkerError(prepared["error"])
        command = [environment.python(), "-P", files.SCRIPTS / "worker.py", peer, threads]
        command += [entry.max_error]
        command += [folder / name for name in prepared["files"]]
        log = stack.enter_context((folder / f"{peer}.log").open("w"))
        return race.Worker(stack.enter_context(race.running([str(w) for w in command], log)))


@contextmanager
def _two_cores() -> Iterator[None]:
    """Processes that start in the block share the same two cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
