"""The C++ fragments of autograd, which a training runtime's sources are assembled from.

They are kept apart from the operator catalog, so that only a build for training waits for them.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

AUTOGRAD = "Autograd"  # the dispatch key that records the graph
VIEWS = "ADInplaceOrView"  # the one that tracks views and counts writes
NAMESPACES = {AUTOGRAD: "torch::autograd::VariableType", VIEWS: "torch::ADInplaceOrView"}


@dataclass(frozen=True)
class Wrapper:
    """One operator's kernel at one of the two keys."""

    function: str
    definition: str
    classes: list[str]  # the backward nodes or view functions that it makes
    differentiates: bool


@dataclass(frozen=True)
class Derivatives:
    wrappers: Mapping[str, Mapping[str, Wrapper]]  # by operator and dispatch key
    underived: list[str]  # the operators that would need a derivative, and PyTorch has none for
    classes: Mapping[str, str]
    # The start of PyTorch's template for each key's file, and for "classes". Namespaces stay open.
    heads: Mapping[str, str]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), sort_keys=True), encoding="utf-8")

    @staticmethod
    def load(path: Path) -> Derivatives:
        raw = json.loads(path.read_text(encoding="utf-8"))
        raw["wrappers"] = {
            name: {key: Wrapper(**fields) for key, fields in keys.items()}
            for name, keys in raw["wrappers"].items()
        }
        return Derivatives(**raw)
