"""Finds and reads the project's tables, in a checkout or in the installed package."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1]
PYTORCH = ROOT / "third_party/pytorch"


def read_table(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Matches what one of the regular expressions does."""
    return re.compile("|".join(patterns) or "(?!)")


def any_name(names: Iterable[str]) -> re.Pattern[str]:
    """Matches C++ names, in which a `*` stands for any text."""
    return any_of(re.escape(name).replace(r"\*", ".*") for name in names)


POLICY = read_table(PYTORCH / "policy.toml")
PYTORCH_RELEASE = f"PyTorch {POLICY['release']}"
