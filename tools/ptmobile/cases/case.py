"""One call of a model, and what it should give."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Tensor:
    """A dense tensor. `data` is little-endian, and `strides` count elements."""

    dtype: str  # as c10::ScalarType names it
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    data: bytes | memoryview


@dataclass(frozen=True)
class Case:
    """`expected` holds one value, or none, since None is a result like any other.

    A value is None, a bool, a number, a string, a tensor, or a list, tuple or dict of values.
    """

    origin: str  # what messages call it
    method: str
    args: tuple[object, ...]
    expected: tuple[object, ...] = ()
    rtol: float | None = None  # None is the default for the result's dtype.
    atol: float | None = None
    flat: bool = False  # The expected value lists the result's leaves, without their nesting.
    bundled: bool = False  # The method and its arguments are the model's next bundled input.


def map_leaves(change: Callable[[object], object], value: object) -> object:
    """Copies a value's lists, tuples and dicts as plain ones, and changes everything in them."""
    if isinstance(value, Mapping):
        return {change(key): map_leaves(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [map_leaves(change, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)
