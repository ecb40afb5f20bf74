"""How PyTorch spells operators and dtypes, and the names nearest to a misspelt one."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

from ptmobile.catalog.data import POLICY

SCALAR_TYPES: tuple[str, ...] = tuple(POLICY["formats"]["dtypes"])
MAX_NAME_LENGTH = 256

_OPERATOR = re.compile(r"[A-Za-z_]\w*::[A-Za-z_]\w*(\.\w+)?", re.ASCII)
_SUGGESTIONS = 3
_SIMILARITY = 0.6


def is_operator_name(text: str) -> bool:
    """Whether the text is `namespace::name` or `namespace::name.overload`."""
    return len(text) <= MAX_NAME_LENGTH and _OPERATOR.fullmatch(text) is not None


def quoted(text: str) -> str:
    """Text from a file, made short and printable for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def nearest_names(name: str, known: Iterable[str]) -> list[str]:
    """Up to three of the known names that the given one may be a misspelling of, best first.

    The operator's own name decides, since nearly all share a namespace and most an overload name.
    The whole text then orders its overloads and namespaces.
    """
    name = name[:MAX_NAME_LENGTH]
    by_stem: dict[str, set[str]] = {}
    for candidate in known:
        by_stem.setdefault(_stem(candidate), set()).add(candidate)
    stem = _stem(name)
    ranked = sorted(
        (-_similarity(stem, close), -_similarity(name, candidate), candidate)
        for close in difflib.get_close_matches(stem, by_stem, 2 * _SUGGESTIONS, _SIMILARITY)
        for candidate in by_stem[close]
    )
    return [candidate for _, _, candidate in ranked[:_SUGGESTIONS]]


def _stem(name: str) -> str:
    return name.rpartition(":")[2].partition(".")[0].lower()


def _similarity(left: str, right: str) -> float:
    """Matching characters in order, then in any order, so that a swapped pair ranks high."""
    matcher = difflib.SequenceMatcher(None, left, right)
    return matcher.ratio() + matcher.quick_ratio()
