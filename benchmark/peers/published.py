"""The architectures of tests/architectures at their published sizes."""

from __future__ import annotations

from typing import Any

from tests.architectures import architectures


def export(name: str) -> dict[str, Any]:
    """The entry of `pt_export`."""
    return dict(architectures.methods(name, full=True))
