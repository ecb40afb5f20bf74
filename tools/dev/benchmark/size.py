"""The `size` and `libraries` sections: libraries, stripped and compressed."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from pathlib import Path

from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import LIBRARIES, SELECTIONS


def sizes(stripped: Path) -> dict[str, float]:
    """A file's bytes as it is, and as a zip file such as an APK holds it."""
    content = stripped.read_bytes()
    deflated = zlib.compress(content, wbits=-zlib.MAX_WBITS)
    return {"stripped": len(content), "compressed": len(deflated)}


def measure(bazel: Bazel, results: Results, models: Sequence[str]) -> None:
    """Builds and weighs each selection of each model."""
    for model in models:
        for selection in SELECTIONS:
            name = f"{model}_{selection}"
            library = bazel.build([f"//benchmark:{name}"]) / f"benchmark/lib{name}.so"
            results.replace(f"size/{model}/{selection}", sizes(library))


def measure_libraries(bazel: Bazel, results: Results) -> None:
    """Builds and weighs each of the other libraries."""
    for label in LIBRARIES:
        package, _, name = label.removeprefix("//").partition(":")
        library = bazel.build([label]) / package / f"lib{name}.so"
        results.replace(f"libraries/{label}", sizes(library))
