"""What an operator list holds, and the union of several."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class OperatorEntry:
    """One operator's flags. `debug_info` is a set, as in PyTorch, and is kept sorted."""

    is_root_operator: bool
    is_used_for_training: bool
    include_all_overloads: bool
    debug_info: tuple[str, ...] = ()
    line: int | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "debug_info", tuple(sorted(set(self.debug_info))))


@dataclass(frozen=True)
class OpList:
    """PyTorch's dict form; `kernel_dtypes` is its `kernel_metadata`. `debug_info` is sorted."""

    operators: Mapping[str, OperatorEntry] = field(default_factory=dict)
    kernel_dtypes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    custom_classes: frozenset[str] = frozenset()
    build_features: frozenset[str] = frozenset()
    include_all_operators: bool = False
    include_all_non_op_selectives: bool = False
    debug_info: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "debug_info", tuple(sorted(set(self.debug_info))))


def merge(lists: Iterable[OpList]) -> OpList:
    """The union: a flag is set if any list sets it. An operator keeps its first line number."""
    parts = list(lists)
    entries: dict[str, list[OperatorEntry]] = {}
    dtypes: dict[str, set[str]] = {}
    for part in parts:
        for name, entry in part.operators.items():
            entries.setdefault(name, []).append(entry)
        for kernel, names in part.kernel_dtypes.items():
            dtypes.setdefault(kernel, set()).update(names)
    return OpList(
        operators={name: _merge_entries(entries[name]) for name in sorted(entries)},
        kernel_dtypes={kernel: frozenset(dtypes[kernel]) for kernel in sorted(dtypes)},
        custom_classes=frozenset(name for part in parts for name in part.custom_classes),
        build_features=frozenset(name for part in parts for name in part.build_features),
        include_all_operators=any(part.include_all_operators for part in parts),
        include_all_non_op_selectives=any(part.include_all_non_op_selectives for part in parts),
        debug_info=tuple(note for part in parts for note in part.debug_info),
    )


def _merge_entries(entries: Sequence[OperatorEntry]) -> OperatorEntry:
    return OperatorEntry(
        is_root_operator=any(entry.is_root_operator for entry in entries),
        is_used_for_training=any(entry.is_used_for_training for entry in entries),
        include_all_overloads=any(entry.include_all_overloads for entry in entries),
        debug_info=tuple(note for entry in entries for note in entry.debug_info),
        line=next((entry.line for entry in entries if entry.line is not None), None),
    )
