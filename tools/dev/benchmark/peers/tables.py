"""The tables of the race, and the sentences that sum it up."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dev.benchmark import units
from dev.benchmark.peers import environment
from dev.benchmark.peers.entries import ENCODER, HEADLINE, MOBILENET, OURS, PARTS, PEERS, Entry
from dev.benchmark.results import Results
from dev.benchmark.tables import markdown, not_measured

# A smaller difference is within the noise of a run.
_BEHIND = 1.05


@dataclass(frozen=True)
class _Figure:
    """One figure of the race, for any model."""

    results: Results
    threads: int = 1
    name: str = "ms"

    def of(self, entry: Entry, who: str) -> float | None:
        return self.results.get(f"peers/{entry.name}/{self.threads}/{who}/{self.name}")

    def ratios(self, entries: Sequence[Entry]) -> dict[Entry, float]:
        """Ours over the better peer's, for the models that have both."""
        ratios = {}
        for entry in entries:
            peers = [value for peer in PEERS if (value := self.of(entry, peer))]
            if peers and (ours := self.of(entry, OURS)):
                ratios[entry] = ours / min(peers)
        return ratios

    def table(self, entries: Sequence[Entry], part: str) -> str:
        unit, better = (
            (units.milliseconds, "faster") if self.name == "ms" else (units.memory, "smaller")
        )
        ratios = self.ratios(entries)
        rows = [
            [
                entry.title,
                *(unit(self.of(entry, who)) for who in (OURS, *PEERS)),
                units.ratio(ratios.get(entry), 1),
            ]
            for entry in entries
            if self.of(entry, OURS) is not None
        ]
        header = ["Model", "Ours", *PEERS.values(), f"Ours to the {better}"]
        return markdown(header, rows) if rows else not_measured(f"peers --parts {part}")


def _headline(threads: int, name: str = "ms") -> Callable[[Results], str]:
    return lambda results: _Figure(results, threads, name).table(HEADLINE, "float,int8,decoding")


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _behind(ratios: dict[Entry, float]) -> list[str]:
    worst_first = sorted(ratios.items(), key=lambda item: -item[1])
    return [f"{entry.title} ({ratio:.2f})" for entry, ratio in worst_first if ratio > _BEHIND]


def standing(results: Results) -> str:
    """How we compare on the whole, and every figure in which we are behind."""
    lines = []
    for threads, words in ((1, "one thread"), (2, "two threads")):
        figure = _Figure(results, threads)
        if not (ratios := figure.ratios(HEADLINE)):
            continue
        sentences = []
        if floats := figure.ratios(PARTS["float"]):
            mean = statistics.geometric_mean(floats.values())
            sentences += [
                f"On {words}, we take {mean:.2f} times as long as the faster peer, as the "
                f"geometric mean of {len(floats)} float model{'s' * (len(floats) > 1)}."
            ]
        where = "There" if sentences else f"On {words},"
        behind = _listed(_behind(ratios)) or "no model"
        lines += [" ".join([*sentences, f"{where} we are more than 5% slower for {behind}."])]
    if behind := _listed(_behind(_Figure(results, name="added_kb").ratios(HEADLINE))):
        lines += [f"We need over 5% more memory than the smaller peer for {behind}."]
    for part, words in (("architectures", "small"), ("full_size", "published")):
        if ratios := _Figure(results).ratios(PARTS[part]):
            worst = max(ratios, key=lambda entry: ratios[entry])
            lines += [
                f"For {len(ratios)} more architecture{'s' * (len(ratios) > 1)} at {words} sizes, "
                f"on one thread, the mean is {statistics.geometric_mean(ratios.values()):.2f}. "
                f"We are more than 5% slower for {len(_behind(ratios))}, and our worst is "
                f"{worst.title} ({ratios[worst]:.2f})."
            ]
    return "\n".join(f"- {line}" for line in lines) or "No race has been run to compare them by."


def _busy(results: Results) -> str:
    rows = []
    for entry in PARTS["busy"]:
        one, two = (results.get(f"peers_busy/{entry.name}/{count}/ms") for count in (1, 2))
        if one and two:
            rows.append([entry.title, *map(units.milliseconds, (one, two)), units.ratio(two, one)])
    header = ["Model", "1 thread", "2 threads", "2 threads to 1"]
    return markdown(header, rows) if rows else not_measured("peers --parts busy")


def _cold_build(results: Results) -> str:
    seconds = {e: results.get(f"peers_cold_build/{e.name}/seconds") for e in (MOBILENET, ENCODER)}
    if not (first := seconds[MOBILENET]):
        return not_measured("peers --parts cold_build")
    rows = [[e.title, units.duration(s), units.ratio(s, first)] for e, s in seconds.items()]
    return markdown(["Model", "Cold build, untraced", f"To {MOBILENET.title}'s"], rows)


def _versions(_: Results) -> str:
    pinned = dict(name.split("==") for name in environment.packages())
    peers = _listed([f"{title} {pinned[name]}" for name, title in PEERS.items()])
    return f"The peers are {peers}, with models that PyTorch {pinned['torch']} exports."


BLOCKS: dict[str, Callable[[Results], str]] = {
    "peers": _headline(1),
    "standing": standing,
    "peers_2_threads": _headline(2),
    "peers_memory": _headline(1, "added_kb"),
    "peers_busy": _busy,
    "architectures": lambda r: _Figure(r).table(PARTS["architectures"], "architectures"),
    "full_size": lambda r: _Figure(r).table(PARTS["full_size"], "full_size"),
    "peers_cold_build": _cold_build,
    "versions": _versions,
}
