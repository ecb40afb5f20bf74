"""The C++ fragments of every ATen operator, which a runtime's sources are assembled from.

torchgen takes seconds to parse its YAML, so it runs once (`ptmobile.aten`) and each runtime only
picks fragments from the result.
"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kernel:
    """One operator at one dispatch key."""

    function: str
    definition: str
    # The `at::cpu::add` spellings, which bypass the dispatcher.
    aliases: str
    # The entry point's parameters, converted to what `function` takes.
    arguments: str
    includes: list[str]


@dataclass(frozen=True)
class Operator:
    symbol: str  # the struct in `at::_ops`
    schema: str
    argument_count: int
    returns: str
    parameters: list[str]
    arguments: list[str]
    tensors: list[str]  # the arguments that hold tensors
    written: list[str]  # those of them that the operator changes
    is_view: bool
    returned: list[str]  # the arguments that it returns references to
    backend_select: str  # the BackendSelect kernel's body, if it needs one
    kernels: dict[str, Kernel]
    # The key in `kernels` that serves each of CPU, QuantizedCPU and NestedTensorCPU.
    serves: dict[str, str]


@dataclass(frozen=True)
class Catalog:
    operators: Mapping[str, Operator]
    helpers: Mapping[str, str]  # what the kernels of each dispatch key share

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), sort_keys=True), encoding="utf-8")

    @staticmethod
    def load(path: Path) -> Catalog:
        raw = json.loads(path.read_text(encoding="utf-8"))
        operators = {}
        for name, fields in raw["operators"].items():
            fields["kernels"] = {key: Kernel(**k) for key, k in fields["kernels"].items()}
            operators[name] = Operator(**fields)
        return Catalog(operators, raw["helpers"])
