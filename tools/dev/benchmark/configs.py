"""The `configs` section: untraced size and latency by dispatch mode and backend."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bootstrap import cache
from dev.benchmark import timing
from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import CONFIGS
from dev.benchmark.timing import Contender


def measure(bazel: Bazel, results: Results, models: Sequence[str], work: Path, rounds: int) -> None:
    """Builds each model under each of its configs, then times them all against each other."""
    pairs = [(model, config) for model in models for config in CONFIGS[model]]
    figures: dict[str, float] = {}
    contenders = {}
    with tempfile.TemporaryDirectory(dir=work) as copies:
        # In order of config, since Bazel analyses anew at each change.
        for model, config in sorted(pairs, key=lambda pair: pair[1]):
            name = f"{model}_untraced"
            labels = [f"//benchmark:{name}", f"//benchmark:{name}_benchmark"]
            outputs = bazel.build(labels + timing.model_labels(model), f"--config={config}")
            library = outputs / f"benchmark/lib{name}.so"
            figures[f"{model}/{config}/stripped"] = library.stat().st_size
            # The next config writes to the same path.
            executable = Path(copies) / f"{model}-{config}"
            shutil.copy(outputs / f"benchmark/{name}_benchmark", executable)
            folder = timing.model_folder(outputs, model)
            contenders[f"{model}/{config}"] = Contender(executable, folder)
        cache.say("Timing the configs")
        figures |= timing.compare(contenders, rounds)
    for model, config in pairs:
        key = f"{model}/{config}"
        kept = {figure: figures[f"{key}/{figure}"] for figure in ("stripped", "latency_ms")}
        results.replace(f"configs/{key}", kept)
