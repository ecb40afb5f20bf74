"""Decides which dtypes each dtype switch of a traced runtime keeps."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

from ptmobile.catalog.data import POLICY
from ptmobile.needs.need import Need

_POLICY = POLICY["dtypes"]


def narrow_dtypes(
    needs: Sequence[Need], ran: Set[str], may_run: Set[str], wraps_numbers: bool
) -> dict[str, frozenset[str]]:
    """A switch that only `ran` keeps what ran in it. One that `may_run` keeps all that are in use.

    `wraps_numbers` says that code which no trace saw may turn a number into a tensor.
    """
    seen: dict[str, set[str]] = defaultdict(set)
    in_use = set(_POLICY["numbers"] if wraps_numbers else ())
    for need in needs:
        if need.trace is None or need.trace.kernel_dtypes is None:
            continue
        for tag, dtypes in need.trace.kernel_dtypes.items():
            seen[tag].update(dtypes)
            in_use.update(dtypes)
        in_use.update(need.dtypes)
        if not need.trace.only_traced_paths:
            in_use.update(_made_on_other_paths(need))
    return {tag: frozenset(in_use if tag in may_run else seen[tag]) for tag in {*ran, *may_run}}


def may_be_complex(need: Need) -> bool:
    """Whether the kernels of a traced model keep a complex dtype."""
    if need.trace is None or need.trace.kernel_dtypes is None:
        return True
    ran = (dtype for dtypes in need.trace.kernel_dtypes.values() for dtype in dtypes)
    return any("Complex" in dtype for dtype in (*ran, *need.dtypes, *_made_on_other_paths(need)))


def _made_on_other_paths(need: Need) -> Iterator[str]:
    """The dtypes that PyTorch's own code can bring in, whatever those of the inputs are."""
    yield from _POLICY["always"]
    names = "\n".join((*need.operators, *need.classes, *need.dtypes))
    for pattern, dtypes in _POLICY["made_by"].items():
        if re.search(pattern, names):
            yield from dtypes
