"""Puts text into generated C++."""

from __future__ import annotations

import json


def c_string(text: str) -> str:
    """A string literal. A question mark is escaped, since two of them could start a trigraph."""
    return json.dumps(text).replace("?", r"\?")
