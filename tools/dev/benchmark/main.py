"""Measures size, speed and build time, beside the peers and PyTorch's own build."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from bootstrap import cache, pins
from dev.benchmark import (
    baseline,
    build_time,
    configs,
    java,
    machine,
    reading,
    report,
    scale,
    size,
    speed,
)
from dev.benchmark.bazel import Bazel
from dev.benchmark.peers import entries
from dev.benchmark.peers import section as peers
from dev.benchmark.results import PUBLISHED, Results
from dev.benchmark.subjects import BASELINES, CONFIGS, MODELS, THREADS, TITLES
from ptmobile.errors import InputError

# In the order that they run in, with the tables that each prints.
_SECTIONS = {
    "peers": [],
    "baseline": ["baseline"],
    "size": ["size"],
    "libraries": ["libraries"],
    "speed": ["speed", "weights"],
    "java": ["java"],
    "configs": ["configs"],
    "build": ["cold", "build", "other_builds"],
    "scale": ["scale"],
    "reading": ["reading"],
    "report": list(report.BLOCKS),
}
_HEADLINE = ["peers", "peers_2_threads", "peers_memory"]
_PART_TABLES = dict.fromkeys(("float", "int8", "decoding"), _HEADLINE) | {
    "busy": ["peers_busy"],
    "architectures": ["architectures"],
    "full_size": ["full_size"],
    "cold_build": ["peers_cold_build"],
}


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """Gives the options, with `sections` in their order and the baseline's `variants`."""
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    add = parser.add_argument
    add(
        "words",
        nargs="*",
        metavar="SECTION",
        help=f"{', '.join(_SECTIONS)}; `baseline` may be followed by {' or '.join(BASELINES)} "
        "(default: all)",
    )
    add(
        "--results",
        type=Path,
        metavar="FILE",
        help="for a trial: keeps the figures there, and leaves the docs as they are",
    )
    add("--work", type=Path, metavar="DIR", help="keeps large files (default: in the user cache)")
    add("--baseline-dir", type=Path, metavar="DIR", help="keeps PyTorch's own builds")
    models = list(dict.fromkeys([*TITLES, *entries.NAMES]))
    add("--models", type=_some("model", models), metavar="A,B", help=", ".join(models))
    add(
        "--parts",
        type=_some("part", entries.PARTS),
        default=entries.DEFAULT_PARTS,
        metavar="A,B",
        help=f"of `peers`: {', '.join(entries.PARTS)} (default: all but full_size)",
    )
    add("--threads", type=int, choices=THREADS, help="for `peers` (default: each)")
    add("--prepare", action="store_true", help="only exports the models of `peers`")
    add("--rounds", type=int, default=21, metavar="N", help="turns for a median (default: 21)")
    add("--output-base", type=Path, metavar="DIR", help="for Bazel, if not the workspace's own")
    options = parser.parse_intermixed_args(arguments)

    words = options.words or list(_SECTIONS)
    for word in words:
        if word not in _SECTIONS and not (word in BASELINES and "baseline" in words):
            parser.error(f"no section is named {word}; choose from {', '.join(_SECTIONS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.sections = [section for section in _SECTIONS if section in words]
    options.variants = [variant for variant in BASELINES if variant in words] or list(BASELINES)
    options.work = (options.work or cache.root() / "benchmark").resolve()
    options.baseline_dir = (options.baseline_dir or options.work / "baseline").resolve()
    options.race = peers.choose(options.parts, options.models)
    options.models = options.models or list(TITLES)
    if "peers" in options.words and not options.race:
        parser.error(f"none of those models is in the parts {', '.join(options.parts)}")
    if options.prepare and options.sections != ["peers"]:
        parser.error("--prepare goes with the section `peers` alone")
    for section, known in (
        ("size", MODELS),
        ("speed", MODELS),
        ("build", MODELS),
        ("configs", CONFIGS),
    ):
        if section in options.words and not set(options.models) & set(known):
            parser.error(f"{section} measures only {', '.join(known)}")
    return options


def _some(kind: str, known: Collection[str]) -> Callable[[str], list[str]]:
    def read(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(
                f"no {kind} is named {unknown[0]}; choose from {', '.join(known)}"
            )
        return names

    return read


def main(arguments: Sequence[str]) -> None:
    """Runs tools/benchmark."""
    try:
        _run(parse(arguments))
    except OSError as error:
        raise InputError(
            str(error.filename or "tools/benchmark"),
            error.strerror or str(error),
            "check that you can write to --work, --baseline-dir and --results, with room",
        ) from error


def _run(options: argparse.Namespace) -> None:
    work, folder, rounds = options.work, options.baseline_dir, options.rounds
    work.mkdir(parents=True, exist_ok=True)
    results = Results(options.results or PUBLISHED, machine.describe())
    base = options.output_base
    bazel = Bazel(startup=(f"--output_base={base.resolve()}",) if base else ())
    if options.prepare:
        peers.prepare(bazel, work, options.race, workers=False)
        return
    threads = [options.threads] if options.threads else THREADS
    models = [model for model in MODELS if model in options.models]
    configured = [model for model in CONFIGS if model in options.models]
    actions: dict[str, Callable[[], None]] = {
        "peers": lambda: peers.measure(bazel, results, work, options.race, threads, rounds),
        "baseline": lambda: baseline.measure(bazel, results, options.variants, folder),
        "size": lambda: size.measure(bazel, results, models),
        "libraries": lambda: size.measure_libraries(bazel, results),
        "speed": lambda: speed.measure(bazel, results, models, folder, rounds),
        "java": lambda: java.measure(bazel, results, rounds),
        "configs": lambda: configs.measure(bazel, results, configured, work, rounds),
        "build": lambda: build_time.measure(bazel, results, models, work),
        "scale": lambda: scale.measure(bazel, results, work),
        "reading": lambda: reading.measure(results, work),
        "report": lambda: None,
    }
    nothing_to_do = {"speed": not models, "configs": not configured, "peers": not options.race}
    raced = dict.fromkeys(name for part in options.race for name in _PART_TABLES[part])
    shown = _SECTIONS | {"peers": [*raced, "standing"]}
    try:
        for section in options.sections:
            if not nothing_to_do.get(section):
                actions[section]()
            for name in shown[section]:
                print(f"{name}:\n\n{report.BLOCKS[name](results)}\n", flush=True)
    finally:
        # A run that stops early has saved some figures too.
        if not options.results:
            report.write(results, pins.PROJECT)
