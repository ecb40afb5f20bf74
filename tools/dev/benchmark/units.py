"""Writes figures for people. Each takes None, for a figure that has not been measured."""

from __future__ import annotations

NOT_RUN = "not run"


def megabytes(size: float | None) -> str:
    """From bytes. A megabyte is a million of them."""
    return NOT_RUN if size is None else f"{size / 1e6:.2f} MB"


def memory(kibibytes: float | None) -> str:
    """From the unit of /proc."""
    return NOT_RUN if kibibytes is None else f"{kibibytes * 1024 / 1e6:.1f} MB"


def milliseconds(time: float | None) -> str:
    """With more decimals for a short time."""
    if time is None:
        return NOT_RUN
    return f"{time:.{1 if time >= 10 else 2 if time >= 1 else 3}f} ms"


def duration(seconds: float | None) -> str:
    """In seconds up to two minutes, and then in minutes."""
    if seconds is None:
        return NOT_RUN
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


def count(number: float | None) -> str:
    """A whole number."""
    return NOT_RUN if number is None else f"{number:.0f}"


def ratio(top: float | None, bottom: float | None) -> str:
    """One figure over another."""
    return f"{top / bottom:.2f}" if top is not None and bottom else NOT_RUN


def total(first: float | None, second: float | None) -> float | None:
    """The sum, if both are known."""
    return None if first is None or second is None else first + second
