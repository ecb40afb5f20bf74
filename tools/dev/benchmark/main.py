"""Measures size, speed and build time, beside PyTorch's own build, and prints Markdown tables."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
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
    tables,
)
from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import BASELINES, CONFIGS, MODELS, TITLES
from ptmobile.errors import InputError

# In the order that they run in, with the tables that each prints.
_SECTIONS = {
    "baseline": ["baseline"],
    "size": ["size"],
    "libraries": ["libraries"],
    "speed": ["speed", "weights"],
    "java": ["java"],
    "configs": ["configs"],
    "build": ["cold", "build", "other_builds"],
    "scale": ["scale"],
    "reading": ["reading"],
    "report": list(tables.BLOCKS),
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
    add("--work", type=Path, metavar="DIR", help="keeps the results (default: in the user cache)")
    add("--baseline-dir", type=Path, metavar="DIR", help="keeps PyTorch's own builds")
    add("--models", type=_models, default=list(TITLES), metavar="A,B", help=", ".join(TITLES))
    add("--rounds", type=int, default=21, metavar="N", help="processes for a median (default: 21)")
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
    for section, known in (
        ("size", MODELS),
        ("speed", MODELS),
        ("build", MODELS),
        ("configs", CONFIGS),
    ):
        if section in options.words and not set(options.models) & set(known):
            parser.error(f"{section} measures only {', '.join(known)}")
    return options


def _models(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in TITLES]:
        raise argparse.ArgumentTypeError(
            f"no model is named {unknown[0]}; choose from {', '.join(TITLES)}"
        )
    return names


def main(arguments: Sequence[str]) -> None:
    """Runs tools/benchmark."""
    try:
        _run(parse(arguments))
    except OSError as error:
        raise InputError(
            str(error.filename or "tools/benchmark"),
            error.strerror or str(error),
            "check that --work and --baseline-dir are folders that you can write to, with room",
        ) from error


def _run(options: argparse.Namespace) -> None:
    work, folder, rounds = options.work, options.baseline_dir, options.rounds
    work.mkdir(parents=True, exist_ok=True)
    results = Results(work / "results.json", machine.describe())
    base = options.output_base
    bazel = Bazel(startup=(f"--output_base={base.resolve()}",) if base else ())
    models = [model for model in MODELS if model in options.models]
    configured = [model for model in CONFIGS if model in options.models]
    actions: dict[str, Callable[[], None]] = {
        "baseline": lambda: baseline.measure(bazel, results, options.variants, folder),
        "size": lambda: size.measure(bazel, results, models),
        "libraries": lambda: size.measure_libraries(bazel, results),
        "speed": lambda: speed.measure(bazel, results, models, folder, rounds),
        "java": lambda: java.measure(bazel, results, rounds),
        "configs": lambda: configs.measure(bazel, results, configured, work, rounds),
        "build": lambda: build_time.measure(bazel, results, models, work),
        "scale": lambda: scale.measure(bazel, results, work),
        "reading": lambda: reading.measure(results, work),
        "report": lambda: report.write(results, pins.PROJECT / "docs"),
    }
    nothing_to_do = {"speed": not models, "configs": not configured}
    for section in options.sections:
        if not nothing_to_do.get(section):
            actions[section]()
        for name in _SECTIONS[section]:
            print(tables.BLOCKS[name](results), end="\n\n", flush=True)
