"""Where the tables of pins are."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ptmobile.errors import InputError

PROJECT = Path(__file__).resolve().parents[2]
TABLES = PROJECT / "third_party"


def read(name: str) -> dict[str, Any]:
    """Reads third_party/<name>.json."""
    path = TABLES / f"{name}.json"
    try:
        table: dict[str, Any] = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(
            str(path), f"cannot be read: {error}", "restore it from version control"
        ) from error
    return table
