"""Compares the results of two calls."""

from __future__ import annotations

import torch


def difference(got: object, want: object, rtol: float, atol: float, at: str = "result") -> str:
    """Describes the first difference, or gives "" if there is none.

    Floating-point values match if |got - want| <= atol + rtol * max|want|. Others must be equal.
    """
    if isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor):
        return _tensor_difference(got, want, rtol, atol, at)
    if isinstance(got, float | complex) and type(want) in (int, float, complex):
        dtype = torch.complex128 if complex in (type(got), type(want)) else torch.float64
        tensors = torch.tensor(got, dtype=dtype), torch.tensor(want, dtype=dtype)
        return _tensor_difference(*tensors, rtol, atol, at)
    if isinstance(got, list | tuple) and isinstance(want, list | tuple):
        if len(got) != len(want):
            return f"{at} has {len(got)} items, not {len(want)}"
        got, want = dict(enumerate(got)), dict(enumerate(want))
    if isinstance(got, dict) and isinstance(want, dict):
        if got.keys() != want.keys():
            return f"{at} has the keys {list(got)}, not {list(want)}"
        found = (difference(got[key], want[key], rtol, atol, f"{at}[{key!r}]") for key in want)
        return next(filter(None, found), "")
    if type(got) is not type(want):
        return f"{at} has the type {type(got).__name__}, not {type(want).__name__}"
    return "" if got == want else f"{at} is {got!r}, not {want!r}"


def _tensor_difference(
    got: torch.Tensor, want: torch.Tensor, rtol: float, atol: float, at: str
) -> str:
    got, want = (t.dequantize() if t.is_quantized else t.to_dense() for t in (got, want))
    if got.dtype != want.dtype:
        return f"{at} has the dtype {got.dtype}, not {want.dtype}"
    if got.shape != want.shape:
        return f"{at} has the shape {list(got.shape)}, not {list(want.shape)}"
    differs = (got != want) & ~(got.isnan() & want.isnan())
    if not differs.any():
        return ""
    if not (want.is_floating_point() or want.is_complex()):
        return f"{at} differs in {int(differs.sum())} of {want.numel()} values"
    wide = torch.complex128 if want.is_complex() else torch.float64
    got, want = got.to(wide), want.to(wide)
    largest = float(want.abs().nan_to_num(nan=0.0, posinf=0.0).max())
    allowed = atol + rtol * largest
    error = float((got - want)[differs].abs().max())
    return "" if error <= allowed else f"{at} is off by {error:.3g}, where {allowed:.3g} is allowed"
