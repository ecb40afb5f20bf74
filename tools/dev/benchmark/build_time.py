"""The `build` section: times a cold build, and the edits that follow it, in a user's module."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bootstrap import cache
from dev.benchmark.bazel import Bazel
from dev.benchmark.module import create_module, timed_build
from dev.benchmark.results import Results
from dev.benchmark.subjects import TRACED_MODEL
from ptmobile.errors import InputError


def measure(project: Bazel, results: Results, models: Sequence[str], work: Path) -> None:
    """Runs each model's steps, with an output base and a disk cache that start empty."""
    for model in models:
        _measure(project, results, model, work)


def _files(model: str) -> dict[str, tuple[str, str]]:
    """Each file of the module: the target that makes it here, and that target's output."""
    return {
        "model.ptl": (f"//tests/models:{model}.ptl", f"tests/models/{model}/model.ptl"),
        "x.npy": (f"//tests/models:{model}/x.npy", f"tests/models/{model}/x.npy"),
        "second.ptl": ("//benchmark/models:mnasnet", "benchmark/models/mnasnet.ptl"),
        "new_weights.ptl": ("//benchmark/models:new_weights", "benchmark/models/new_weights.ptl"),
    }


def _measure(project: Bazel, results: Results, model: str, work: Path) -> None:
    outputs = project.build([label for label, _ in _files(model).values()])
    with tempfile.TemporaryDirectory(dir=work) as folder:
        scratch = Path(folder)
        bazel = create_module(scratch)
        for name, (_, file) in _files(model).items():
            shutil.copyfile(outputs / file, bazel.workspace / name)
        figures: dict[str, float] = {}
        try:
            # Downloading and unpacking are not timed. Starting the server and analysing are.
            bazel.run("build", "--nobuild", "//:untraced", "//:traced", "//:second")
            bazel.run("shutdown")
            for step, labels in steps(bazel.workspace, model):
                cache.say(f"Timing the build step {step} of {model}")
                figures |= {f"{step}/{k}": v for k, v in _time(bazel, scratch, labels).items()}
                results.replace(f"build/{model}", figures)
        finally:
            bazel.run("shutdown")
    if compiles := figures.get("new_weights/compiles"):
        raise InputError(
            "new_weights.ptl",
            f"new weights alone compiled {compiles:.0f} files",
            "find what carries the model's content into the generated sources",
        )


def steps(module: Path, model: str) -> Iterator[tuple[str, list[str]]]:
    """Makes each step's edit, then gives its name and what to build."""
    yield "untraced", ["//:untraced"]
    yield "traced", ["//:traced"]
    _add_operator(module, "UNTRACED_OPS")
    yield "operator", ["//:untraced"]
    if model != TRACED_MODEL:
        return
    _add_operator(module, "TRACED_OPS")
    yield "traced_operator", ["//:traced"]
    yield "second_model", ["//:second"]
    shutil.copyfile(module / "new_weights.ptl", module / "model.ptl")
    yield "new_weights", ["//:untraced", "//:traced"]


def _add_operator(module: Path, variable: str) -> None:
    build = module / "BUILD.bazel"
    text = build.read_text()
    build.write_text(text.replace(f"\n{variable} = []", f'\n{variable} = ["aten::tanh"]'))


def _time(bazel: Bazel, scratch: Path, labels: list[str]) -> dict[str, float]:
    profile = scratch / "profile.json"
    times = timed_build(bazel, scratch, f"--profile={profile}", "--noslim_profile", *labels)
    return times | {"compiles": count_compiles(json.loads(profile.read_bytes())["traceEvents"])}


def count_compiles(events: Iterable[Mapping[str, Any]]) -> int:
    """How many compile actions in a Bazel profile started a process, so were in no cache."""
    spans = [event for event in events if event.get("ph") == "X"]
    processes = [span for span in spans if span["name"] == "subprocess.run"]
    return sum(
        any(
            process["tid"] == span["tid"] and span["ts"] <= process["ts"] < span["ts"] + span["dur"]
            for process in processes
        )
        for span in spans
        if span.get("cat") == "action processing"
        and span.get("args", {}).get("mnemonic") == "CppCompile"
    )
