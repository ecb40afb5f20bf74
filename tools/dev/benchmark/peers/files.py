"""Makes each contender's model files, or finds those that an earlier run made."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bootstrap import pins
from dev.benchmark import process
from dev.benchmark.bazel import Bazel
from dev.benchmark.peers import environment
from dev.benchmark.peers.entries import Entry

SCRIPTS = pins.PROJECT / "benchmark/peers"
_ARCHITECTURES = pins.PROJECT / "tests/architectures/architectures.py"


def build_ours(bazel: Bazel, entries: Sequence[Entry], *, workers: bool) -> Path:
    """Builds our model files, with or without their runtimes, and gives Bazel's outputs."""
    labels = {entry.label for entry in entries}
    labels |= {f"//benchmark/peers:{entry.worker}" for entry in entries if workers}
    # A model's cases are not a default output, so Bazel would leave them in its disk cache.
    return bazel.build(sorted(labels), r"--remote_download_regex=.*\.cases")


def our_file(outputs: Path, entry: Entry, suffix: str) -> Path:
    """The model (.ptl), or its cases (.cases)."""
    return outputs / (entry.label.removeprefix("//").replace(":", "/") + suffix)


def folder(work: Path, entry: Entry) -> Path:
    """Where the peers' files are. Its name changes with what they are made from."""
    own = [SCRIPTS / "models.py", pins.PROJECT / "app/model.py"]
    sources = [SCRIPTS / "prepare.py", *(own if entry.source == "models" else [_ARCHITECTURES])]
    recipe = json.dumps([environment.packages(), [file.read_text() for file in sources]])
    return work / "peers" / f"{entry.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def prepared(work: Path, entry: Entry) -> dict[str, Any]:
    """For each peer, its `files` in the folder, or the `error` that it gave."""
    return dict(json.loads((folder(work, entry) / "prepared.json").read_bytes()))


def prepare_peers(bazel: Bazel, work: Path, entries: Sequence[Entry]) -> None:
    """Exports the models whose files are not there yet."""
    missing = [entry for entry in entries if not (folder(work, entry) / "prepared.json").exists()]
    if not missing:
        return
    data = []
    if any(entry.source == "models" for entry in missing):
        weights = bazel.repository("pt_app_weights") / "model.safetensors"
        data = [str(weights), str(pins.PROJECT / "app/espresso.png")]
    jobs = [
        {
            "source": entry.source,
            "arguments": [entry.definition, *(data if entry.source == "models" else [])],
            "quantize": entry.quantize,
            "folder": str(folder(work, entry)),
        }
        for entry in missing
    ]
    python = environment.python()
    # ExecuTorch looks for its FlatBuffers compiler on the PATH.
    paths = {"PYTHONPATH": str(pins.PROJECT), "PATH": f"{python.parent}:{os.environ['PATH']}"}
    process.run([python, "-P", SCRIPTS / "prepare.py", json.dumps(jobs)], env=os.environ | paths)
