"""The `size` section: each model's library, stripped and compressed."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from pathlib import Path

from ptbench.bazel import Bazel
from ptbench.results import Results
from ptbench.subjects import SELECTIONS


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
