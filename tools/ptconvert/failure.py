"""Shortens PyTorch's exceptions, which hold whole tracebacks, to their cause."""

from __future__ import annotations

_MAX_CHARACTERS = 400


def cause_of(error: Exception) -> str:
    """Gives the cause of a PyTorch exception on one line."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if not lines:
        return type(error).__name__
    # The interpreter puts the cause after its traceback; everything else starts with it.
    after_traceback = any(line.startswith("Traceback of TorchScript") for line in lines)
    return (lines[-1] if after_traceback else lines[0])[:_MAX_CHARACTERS]
