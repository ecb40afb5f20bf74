"""What one model, list or C++ library asks of the runtime, and the file that carries it."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ANY = "*"


@dataclass(frozen=True)
class Trace:
    """What ran."""

    operators: Sequence[str] = ()
    kernel_dtypes: Mapping[str, Sequence[str]] | None = None  # None keeps every dtype
    only_traced_paths: bool = False  # whether what did not run is left out


@dataclass(frozen=True)
class Need:
    source: str  # what messages call it
    roots: Sequence[str] = ()  # operators that are looked up by name
    calls: Sequence[str] = ()  # operators that C++ calls
    symbols: Sequence[str] = ()  # anything else that C++ calls, by qualified name
    classes: Sequence[str] = ()
    dtypes: Sequence[str] = ()  # of stored tensors, and those that its code asks for
    features: Sequence[str] = ()  # of stored tensors
    training: Sequence[str] = ()  # operators that a list marks as used for training
    # Roots that a wider request swept in. One that the build cannot run is no error.
    optional: Sequence[str] = ()
    lines: Mapping[str, int] = field(default_factory=dict)  # where a list names each operator
    # The custom operators and classes that C++ defines, and their namespaces. `ANY` stands for a
    # part that is not known: `ns::op.*`, `ns::*`, `*::op`, `*::*`, `*.Class` or `*.*`.
    names: Sequence[str] = ()
    scanned: bool = False  # whether `calls` were read from code; a list only allows for them
    script: bool = False  # a torch.jit.save file; `optional` holds the overloads that it may use
    trained: bool = False  # its operators get their derivatives
    trace: Trace | None = None

    @property
    def operators(self) -> Sequence[str]:
        return (*self.roots, *self.optional, *self.calls)


def summary(needs: Iterable[Need]) -> Iterator[Need]:
    """The needs that add something to those before them. They give the same selection as all do."""
    seen: set[object] = set()
    for need in needs:
        count = len(seen)
        seen.update(_facts(need))
        if len(seen) > count:
            yield need


def _facts(need: Need) -> Iterator[object]:
    """All that a need says, but for where it says it."""
    trace = need.trace
    parts = {k: v for k, v in vars(need).items() if k not in ("source", "lines", "trace")}
    if trace:
        parts["ran"] = trace.operators
        parts["never ran"] = list(set(need.roots) - set(trace.operators))
        parts["roots"] = list(set(need.roots) & set(trace.operators))
        parts |= {f"dtypes of {tag}": names for tag, names in (trace.kernel_dtypes or {}).items()}
    # One of these changes what all the rest means.
    narrowing = trace and (trace.kernel_dtypes is None, trace.only_traced_paths)
    kind = (narrowing, need.trained, need.scanned, need.script)
    for key, value in parts.items():
        yield from ((kind, key, v) for v in (value if isinstance(value, list | tuple) else [value]))


def dump_needs(needs: Iterable[Need]) -> str:
    return json.dumps([dataclasses.asdict(need) for need in needs], sort_keys=True)


def load_needs(path: Path) -> list[Need]:
    needs = []
    for fields in json.loads(path.read_bytes()):
        trace = fields.pop("trace")
        needs.append(Need(**fields, trace=Trace(**trace) if trace else None))
    return needs
