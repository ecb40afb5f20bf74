"""Where the user cache is."""

from __future__ import annotations

import os
from pathlib import Path


def root() -> Path:
    """Where everything is installed."""
    if chosen := os.environ.get("PT_MOBILE_CACHE"):
        return Path(chosen).expanduser().resolve()
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return (base / "rules_pytorch_mobile").resolve()
