"""The tables that compare our builds with each other, and with PyTorch's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from dev.benchmark import units
from dev.benchmark.results import Results
from dev.benchmark.subjects import (
    BUILD_STEPS,
    CHAINED_MODELS,
    CONFIGS,
    LIBRARIES,
    MODELS,
    MODELS_IN_A_PACKAGE,
    SCALES,
    SELECTIONS,
    THREADS,
    TITLES,
    TRACED_MODEL,
    baseline_of,
)

_BASELINE_TITLES = {"standard": "all operators", "traced": "traced"}
_SPEED_ROWS = (
    ("Load", "ours", "1/load_ms", units.milliseconds),
    ("Latency, 1 thread", "ours", "1/latency_ms", units.milliseconds),
    ("Latency, 2 threads", "ours", "2/latency_ms", units.milliseconds),
    ("Peak memory", "ours", "1/peak_rss_kb", units.memory),
)
_PLAIN_ROWS = (
    ("Plain loader, 1 thread", "plain", "1/latency_ms", units.milliseconds),
    ("Plain loader, 2 threads", "plain", "2/latency_ms", units.milliseconds),
)
_SCALE_ROWS = (
    ("Analysis, wall time", "analysis/seconds", units.duration),
    ("Analysis, CPU time", "analysis/cpu_seconds", units.duration),
    ("Code generation, wall time", "codegen/seconds", units.duration),
    ("Code generation, CPU time", "codegen/cpu_seconds", units.duration),
    ("Reads", "codegen/reads", units.count),
    ("New weights for one model, wall time", "new_weights/seconds", units.duration),
    ("New weights for one model, actions run", "new_weights/actions", units.count),
)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """A table whose columns, after the first `labels`, are aligned right."""
    rule = ["---" if column < labels else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def not_measured(arguments: str) -> str:
    """What stands in the place of a table that has no figures."""
    return f"This has not been measured. `tools/benchmark {arguments}` measures it."


def _sizes(results: Results, key: str) -> list[str]:
    return [units.megabytes(results.get(f"{key}/{kind}")) for kind in ("stripped", "compressed")]


def _size(results: Results) -> str:
    rows = [
        [title, selection_title, *_sizes(results, f"size/{model}/{selection}")]
        for model, title in MODELS.items()
        for selection, selection_title in SELECTIONS.items()
    ]
    return markdown(["Model", "Selection", "Stripped", "Compressed"], rows, labels=2)


def _libraries(results: Results) -> str:
    rows = [[title, *_sizes(results, f"libraries/{label}")] for label, title in LIBRARIES.items()]
    return markdown(["Library", "Stripped", "Compressed"], rows)


def _baseline(results: Results) -> str:
    rows = [
        [
            title.capitalize(),
            *_sizes(results, f"baseline/{variant}"),
            units.duration(results.get(f"baseline/{variant}/seconds")),
            units.duration(results.get(f"baseline/{variant}/cpu_seconds")),
        ]
        for variant, title in _BASELINE_TITLES.items()
    ]
    return markdown(["PyTorch's own build", "Stripped", "Compressed", "Build", "CPU time"], rows)


def _speed(results: Results) -> str:
    rows = []
    for model, title in MODELS.items():
        variant = baseline_of(model)
        labels = [title, _BASELINE_TITLES[variant]]
        plain_rows = _PLAIN_ROWS if model in CHAINED_MODELS else ()
        for figure, who, key, unit in _SPEED_ROWS + plain_rows:
            ours, theirs = (results.get(f"speed/{model}/{name}/{key}") for name in (who, variant))
            rows.append([*labels, figure, unit(ours), unit(theirs), units.ratio(ours, theirs)])
            labels = ["", ""]
    header = ["Model", "PyTorch's build", "Figure", "Ours", "PyTorch's", "Ratio"]
    return markdown(header, rows, labels=3)


def _weights(results: Results) -> str:
    def resident(model: str, who: str) -> str:
        return units.memory(results.get(f"speed/{model}/{who}/1/load_rss_kb"))

    rows = [
        [title, resident(model, "ours"), resident(model, "keep_weights")]
        for model, title in MODELS.items()
    ]
    return markdown(["Model", "Original weights freed", "Original weights kept"], rows)


def _configs(results: Results) -> str:
    rows = [
        [
            TITLES[model],
            f"`{config}`",
            units.megabytes(results.get(f"configs/{model}/{config}/stripped")),
            units.milliseconds(results.get(f"configs/{model}/{config}/latency_ms")),
        ]
        for model, configs in CONFIGS.items()
        for config in configs
    ]
    return markdown(["Model", "Config", "Stripped", "Latency, 1 thread"], rows, labels=2)


def _build(results: Results) -> str:
    rows = [
        [
            title,
            units.duration(results.get(f"build/{TRACED_MODEL}/{step}/seconds")),
            units.duration(results.get(f"build/{TRACED_MODEL}/{step}/cpu_seconds")),
            units.count(results.get(f"build/{TRACED_MODEL}/{step}/compiles")),
        ]
        for step, title in BUILD_STEPS.items()
    ]
    return markdown(["Step", "Wall time", "CPU time", "Files compiled"], rows)


def _our_builds(results: Results, model: str) -> tuple[float | None, float | None]:
    """The seconds of a cold build: untraced, and with tracing."""
    first, then = (results.get(f"build/{model}/{step}/seconds") for step in ("untraced", "traced"))
    return first, units.total(first, then)


def _other_builds(results: Results) -> str:
    rows = []
    for model, title in MODELS.items():
        seconds = (*_our_builds(results, model), results.get(f"build/{model}/operator/seconds"))
        rows += [[title, *map(units.duration, seconds)]] if model != TRACED_MODEL else []
    return markdown(["Model", "Cold, untraced", "Cold, with tracing", "One operator added"], rows)


def _cold_builds(results: Results) -> dict[str, tuple[float | None, float | None]]:
    """Our seconds and PyTorch's. To trace, each needs its untraced build first."""
    ours, both = _our_builds(results, TRACED_MODEL)
    theirs = results.get("baseline/standard/seconds")
    traced = results.get("baseline/traced/seconds")
    return {
        "Cold build, untraced": (ours, theirs),
        "Cold build with tracing": (both, units.total(theirs, traced)),
        "The same, against its traced build alone": (both, traced),
    }


def _cold(results: Results) -> str:
    rows = [
        [title, units.duration(ours), units.duration(theirs), units.ratio(theirs, ours)]
        for title, (ours, theirs) in _cold_builds(results).items()
    ]
    return markdown(["MobileNetV2", "Ours", "PyTorch's", "Times faster"], rows)


def _java(results: Results) -> str:
    rows = []
    for threads in THREADS:
        java, cxx = (results.get(f"java/{name}/{threads}/latency_ms") for name in ("java", "cxx"))
        times = map(units.milliseconds, (java, cxx))
        rows.append([str(threads), *times, units.ratio(java, cxx)])
    return markdown(["Threads", "From Java", "From C++", "Ratio"], rows)


def _scale(results: Results) -> str:
    rows = []
    for title, key, unit in _SCALE_ROWS:
        small, large = (results.get(f"scale/{count}/{key}") for count in SCALES)
        if small is not None or large is not None:
            rows.append([title, unit(small), unit(large), units.ratio(large, small)])
    sizes = (f"{count:,} models, {count // MODELS_IN_A_PACKAGE} packages" for count in SCALES)
    return markdown(["Figure", *sizes, "Ratio"], rows) if rows else not_measured("scale")


def _reading(results: Results) -> str:
    times = [units.milliseconds(results.get(f"reading/{kind}_ms")) for kind in ("wall", "cpu")]
    row = [*times, units.memory(results.get("reading/peak_rss_kb"))]
    return markdown(["Wall time", "CPU time", "Peak memory"], [row], labels=0)


def _machine(results: Results) -> str:
    return f"Measured on: {'; '.join(results.machines) or units.NOT_RUN}."


def _eigen(results: Results) -> str:
    """Says which of the baselines' figures are from a build without Eigen."""
    without = [t for v, t in _BASELINE_TITLES.items() if results.get(f"baseline/{v}/eigen") == 0]
    if not without:
        return "The baseline has Eigen for its matrix products, as PyTorch's Android libraries do."
    which = "" if len(without) == len(_BASELINE_TITLES) else f" ({without[0]})"
    return (
        f"The baseline's figures on this page{which} are from a build without Eigen\n"
        "(`USE_BLAS=OFF`). PyTorch's Android libraries have Eigen, and `tools/benchmark baseline`\n"
        "builds with it. Such a build is larger, and faster in matrix products that are not "
        "prepacked."
    )


def _summary(results: Results) -> str:
    """The README's table."""
    keys = [f"size/{TRACED_MODEL}/untraced", f"size/{TRACED_MODEL}/traced", "baseline/traced"]
    sizes = [units.megabytes(results.get(f"{key}/stripped")) for key in keys]
    seconds = [results.get(f"baseline/{variant}/seconds") for variant in _BASELINE_TITLES]
    theirs = " to get a trace, then ".join(map(units.duration, seconds))
    rows = [
        ["Stripped library", *sizes],
        ["Cold build", *map(units.duration, _our_builds(results, TRACED_MODEL)), theirs],
    ]
    return markdown(
        [MODELS[TRACED_MODEL], "Untraced", "Traced", "PyTorch's own traced build"], rows
    )


BLOCKS: dict[str, Callable[[Results], str]] = {
    "machine": _machine,
    "summary": _summary,
    "eigen": _eigen,
    "baseline": _baseline,
    "size": _size,
    "libraries": _libraries,
    "speed": _speed,
    "weights": _weights,
    "java": _java,
    "configs": _configs,
    "cold": _cold,
    "build": _build,
    "other_builds": _other_builds,
    "scale": _scale,
    "reading": _reading,
}
