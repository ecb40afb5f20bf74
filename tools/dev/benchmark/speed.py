"""The `speed` section: our traced runtimes against PyTorch's own, in time and memory."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bootstrap import cache
from dev.benchmark import baseline, timing
from dev.benchmark.bazel import Bazel
from dev.benchmark.results import Results
from dev.benchmark.subjects import CHAINED_MODELS, THREADS, baseline_of
from dev.benchmark.timing import Contender


def measure(
    bazel: Bazel, results: Results, models: Sequence[str], baseline_dir: Path, rounds: int
) -> None:
    """Times each model. A baseline that has not been built is left out."""
    labels = [f"//benchmark:{model}_traced_benchmark" for model in models]
    outputs = bazel.build(labels + [x for model in models for x in timing.model_labels(model)])
    for model in models:
        cache.say(f"Timing {model}")
        folder = timing.model_folder(outputs, model)
        ours = outputs / f"benchmark/{model}_traced_benchmark"
        executables = {"ours": ours} | _baseline(baseline_dir, baseline_of(model))
        contenders = {
            f"{name}/{threads}": Contender(executable, folder, threads)
            for threads in THREADS
            for name, executable in executables.items()
        }
        contenders["keep_weights/1"] = Contender(ours, folder, flags=("--keep-weights",))
        for threads in THREADS if model in CHAINED_MODELS else ():
            contenders[f"plain/{threads}"] = Contender(ours, folder, threads, ("--plain",))
        results.replace(f"speed/{model}", timing.compare(contenders, rounds))


def _baseline(baseline_dir: Path, variant: str) -> dict[str, Path]:
    executable = baseline.executable(baseline_dir / variant)
    if executable.is_file():
        return {variant: executable}
    cache.say(f"  {executable} is missing: `tools/benchmark baseline {variant}` builds it")
    return {}
