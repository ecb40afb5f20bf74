"""Reads indexing.toml, which says what each of these means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ptmobile.catalog.data import PYTORCH, any_of, read_table
from ptmobile.catalog.index import TRAINING

FILE = "third_party/pytorch/indexing.toml"
_TABLE = read_table(PYTORCH / "indexing.toml")
FILES, GRAPH, SCRIPT = _TABLE["files"], _TABLE["graph"], _TABLE["script"]

FULL_JIT_PRIMS = "torch/csrc/jit/runtime/register_prim_ops_fulljit.cpp"


@dataclass(frozen=True)
class Section:
    """The lite interpreter, whose name is empty, or a part that a runtime may have beside it."""

    name: str
    files: Sequence[str]
    always: Sequence[str]
    self_serving: Sequence[str]
    dead_ends: re.Pattern[str]
    absent: re.Pattern[str]


def _section(name: str) -> Section:
    own = _TABLE["sections"].get(name, {})

    def joined(key: str) -> list[str]:
        return [*GRAPH[key], *own.get(key, ())]

    without_training = GRAPH["dead_ends_without_training"] if name != TRAINING else []
    return Section(
        name,
        files=[f"torch/csrc/{stem}.cpp" for stem in own.get("files", ())],
        always=joined("always"),
        self_serving=joined("self_serving"),
        dead_ends=any_of(joined("dead_ends") + without_training),
        absent=any_of(joined("absent")),
    )


LITE = _section("")
SECTIONS = tuple(map(_section, _TABLE["sections"]))
