"""The `scale` section: analysis and code generation for one runtime of very many models."""

from __future__ import annotations

import io
import json
import re
import tempfile
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bootstrap import cache
from dev.benchmark.bazel import Bazel
from dev.benchmark.module import create_module, timed_build
from dev.benchmark.results import Results
from dev.benchmark.subjects import MODELS_IN_A_PACKAGE, SCALES
from ptmobile.errors import InputError

# The test models that the generated ones are copies of, each with weights of its own.
_ORIGINALS = ("audio", "convnet", "dynamic_int8", "int8", "lstm", "prepacked", "text")
# Enough packages to hold every original, so that the warm-up loads and fetches all that is used.
_WARM_UP_MODELS = 2 * MODELS_IN_A_PACKAGE
_READ = "PtRead"

_PACKAGE = """\
load("@rules_pytorch_mobile//rules:defs.bzl", "pt_op_registry")

package(default_visibility = ["//visibility:public"])

filegroup(name = "shared", srcs = ["0.ptl"])

pt_op_registry(name = "ops", models = {models}, deps = {deps})
"""
_TOP = """\
load("@rules_pytorch_mobile//rules:defs.bzl", "pt_op_registry", "pt_selective_library")

pt_op_registry(name = "ops", deps = {deps})

pt_selective_library(name = "runtime", registry = ":ops")

filegroup(name = "selection", srcs = [":runtime"], output_group = "selection")
"""


def measure(project: Bazel, results: Results, work: Path) -> None:
    """Builds each repository in turn, on one server, with a disk cache that starts empty."""
    outputs = project.build([f"//tests/models:{name}.ptl" for name in _ORIGINALS])
    originals = [(outputs / f"tests/models/{name}/model.ptl").read_bytes() for name in _ORIGINALS]
    with tempfile.TemporaryDirectory(dir=work) as folder:
        scratch = Path(folder)
        bazel = create_module(scratch)
        try:
            _measure(bazel, scratch, originals, _WARM_UP_MODELS)
            for count in SCALES:
                cache.say(f"Timing a repository of {count} models")
                results.replace(f"scale/{count}", _measure(bazel, scratch, originals, count))
        finally:
            bazel.run("shutdown")


def _measure(
    bazel: Bazel, scratch: Path, originals: Sequence[bytes], count: int
) -> dict[str, float]:
    top = f"models_{count}"
    models = generate(bazel.workspace, top, originals, count)
    events = scratch / "events.json"
    codegen = [
        f"--build_event_json_file={events}",
        "--nobuild_event_json_file_path_conversion",
        "--experimental_record_metrics_for_all_mnemonics",
        f"//{top}:ops",
        f"//{top}:selection",
    ]
    steps = {"analysis": timed_build(bazel, scratch, "--nobuild", f"//{top}:runtime")}
    steps["codegen"] = timed_build(bazel, scratch, *codegen)
    first = actions_run(events.read_text().splitlines())
    models[0].write_bytes(with_weights(originals[0], count))
    steps["new_weights"] = timed_build(bazel, scratch, *codegen)
    second = actions_run(events.read_text().splitlines())
    check(top, count, first, second)
    steps["codegen"]["reads"] = first[_READ]
    steps["new_weights"]["actions"] = sum(second.values())
    return {f"{step}/{key}": value for step in steps for key, value in steps[step].items()}


def generate(module: Path, top: str, originals: Sequence[bytes], count: int) -> list[Path]:
    """Writes the packages under `top`, and gives their models.

    Each registry merges the one before it and names one of its models again: a chain is the
    deepest that a repository can be.
    """
    models: list[Path] = []
    packages = [f"{top}/team_{number}" for number in range(count // MODELS_IN_A_PACKAGE)]
    names = [f"{number}.ptl" for number in range(MODELS_IN_A_PACKAGE)]
    for position, package in enumerate(packages):
        (module / package).mkdir(parents=True)
        for name in names:
            number = len(models)
            models.append(module / package / name)
            models[-1].write_bytes(with_weights(originals[number % len(originals)], number))
        before = packages[position - 1 : position]
        build = _PACKAGE.format(
            models=json.dumps(names + [f"//{other}:shared" for other in before]),
            deps=json.dumps([f"//{other}:ops" for other in before]),
        )
        (module / package / "BUILD.bazel").write_text(build)
    deps = json.dumps([f"//{package}:ops" for package in packages])
    (module / top / "BUILD.bazel").write_text(_TOP.format(deps=deps))
    return models


def with_weights(model: bytes, number: int) -> bytes:
    """A copy of a model whose largest tensor starts with the bytes of a number."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(model)) as old, zipfile.ZipFile(copy, "w") as new:
        tensors = (e for e in old.infolist() if re.search(r"/(data|constants)/\d", e.filename))
        largest = max(tensors, key=lambda entry: entry.file_size)
        for entry in old.infolist():
            data = old.read(entry)
            start = number.to_bytes(2, "little") if entry is largest else b""
            new.writestr(entry, start + data[len(start) :])
    return copy.getvalue()


def actions_run(events: Iterable[str]) -> dict[str, int]:
    """How many actions of each kind a build ran, from the lines of its build events."""
    summaries = (json.loads(line).get("buildMetrics", {}).get("actionSummary") for line in events)
    return {
        kind["mnemonic"]: int(kind["actionsExecuted"])
        for summary in filter(None, summaries)
        for kind in summary.get("actionData", ())
        # Bazel writes its status files in every build.
        if int(kind.get("actionsExecuted", 0)) and kind["mnemonic"] != "BazelWorkspaceStatusAction"
    }


def check(top: str, count: int, first: Mapping[str, int], second: Mapping[str, int]) -> None:
    """Takes the actions of the first build, and of the one after a model got new weights."""
    if first.get(_READ) != count:
        cause = f"its {count} models were read {first.get(_READ, 0)} times"
        raise InputError(top, cause, "find why two targets declare different reads of one model")
    if second != {_READ: 1}:
        ran = ", ".join(f"{number} {kind}" for kind, number in sorted(second.items())) or "nothing"
        cause = f"new weights for one model ran {ran}, and not just its read"
        raise InputError(top, cause, "find what carries the model's content past its read")
