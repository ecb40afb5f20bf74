"""Compares the results of two calls, by the rules in docs/testing.md.

runtime/testing/compare.cc follows the same rules, and //tests/cases holds both to one table.
"""

from __future__ import annotations

import torch

_RTOL = 1e-3
_COARSE_RTOL = {torch.float16: 0.01, torch.complex32: 0.01, torch.bfloat16: 0.05}
_ATOL = 1e-6
# The dtypes that a .npy file cannot hold, and the one that it holds their values in.
_SAVED_AS = {torch.bfloat16: torch.float32, torch.complex32: torch.complex64}


def difference(
    got: object,
    want: object,
    rtol: float | None = None,
    atol: float | None = None,
    at: str = "result",
    max_error: float | None = None,
) -> str:
    """Describes the first difference, or gives "" if there is none.

    A tolerance of None is the default for the dtype. `max_error` takes the place of both.
    """
    if isinstance(got, int | float | complex) and isinstance(want, torch.Tensor) and not want.dim():
        want = want.item()
    if isinstance(got, float | complex) and type(want) in (int, float, complex):
        dtype = torch.complex128 if complex in (type(got), type(want)) else torch.float64
        got, want = torch.tensor(got, dtype=dtype), torch.tensor(want, dtype=dtype)
    if isinstance(got, torch.Tensor) and isinstance(want, torch.Tensor):
        found = _tensor_difference(got, want, rtol, atol, max_error)
        return found and f"{at} {found}"
    if isinstance(got, list | tuple) and isinstance(want, list | tuple):
        if len(got) != len(want):
            return f"{at} has {len(got)} items, not {len(want)}"
        got, want = dict(enumerate(got)), dict(enumerate(want))
    if isinstance(got, dict) and isinstance(want, dict):
        if got.keys() != want.keys():
            return f"{at} has the keys {list(got)}, not {list(want)}"
        each = (difference(got[k], want[k], rtol, atol, f"{at}[{k!r}]", max_error) for k in want)
        return next(filter(None, each), "")
    if isinstance(got, torch.device) and isinstance(want, str):
        got = str(got)
    if type(got) is not type(want):
        return f"{at} has the type {type(got).__name__}, not {type(want).__name__}"
    return "" if got == want else f"{at} is {got!r}, not {want!r}"


def _tensor_difference(
    got: torch.Tensor,
    want: torch.Tensor,
    rtol: float | None,
    atol: float | None,
    max_error: float | None,
) -> str:
    step = _step(got)
    got, want = (t.dequantize() if t.is_quantized else t.detach().to_dense() for t in (got, want))
    if want.dtype not in (got.dtype, _SAVED_AS.get(got.dtype)):
        return f"has the dtype {got.dtype}, not {want.dtype}"
    if got.shape != want.shape:
        return f"has the shape {list(got.shape)}, not {list(want.shape)}"
    if not (want.is_floating_point() or want.is_complex()):
        wrong = int((got != want).sum())
        return f"differs in {wrong} of {want.numel()} values" if wrong else ""

    rtol = _COARSE_RTOL.get(got.dtype, _RTOL) if rtol is None else rtol
    got, want = (t.to(torch.complex128 if t.is_complex() else torch.float64) for t in (got, want))
    distance = _distance(got, want)
    if not distance.any():
        return ""
    sizes = want.abs().nan_to_num(nan=0.0, posinf=0.0)
    if max_error is not None:
        error = float(distance.norm() / sizes.norm())
        excess = f"has a relative error of {error:.3g}, where {max_error:.3g} is allowed"
        return "" if error <= max_error else excess
    floor = _floor(sizes[want.isfinite()], rtol)
    allowed = (_ATOL + step if atol is None else atol) + rtol * sizes.clamp(min=floor)
    distance, allowed = distance.flatten(), allowed.flatten()
    worst = (distance - allowed).argmax()
    if distance[worst] <= allowed[worst]:
        return ""
    return f"is off by {float(distance[worst]):.3g}, where {float(allowed[worst]):.3g} is allowed"


def _step(tensor: torch.Tensor) -> torch.Tensor | float:
    """The distance between neighbouring values of a quantized tensor."""
    if not tensor.is_quantized:
        return 0.0
    if tensor.qscheme() == torch.per_tensor_affine:
        return tensor.q_scale()
    later = tensor.dim() - 1 - tensor.q_per_channel_axis() % tensor.dim()
    return tensor.q_per_channel_scales().reshape(-1, *[1] * later)


def _distance(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """NaN is at no distance from NaN, nor an infinity from itself. Both are far from the rest."""
    if a.is_complex():
        return torch.hypot(_distance(a.real, b.real), _distance(a.imag, b.imag))
    same = (a == b) | (a.isnan() & b.isnan())
    return (a - b).abs().nan_to_num(nan=torch.inf, posinf=torch.inf).masked_fill(same, 0)


def _floor(sizes: torch.Tensor, rtol: float) -> float:
    """The size that elements near zero count as, given the magnitudes of the finite ones."""
    if not sizes.numel():
        return 0.0
    sizes = sizes.sort().values
    gaps = (sizes[1:] > 100 * sizes[:-1].clamp(min=0.1)).nonzero()
    ordinary = sizes[: int(gaps[0]) + 1] if len(gaps) else sizes
    typical = float(ordinary[ordinary > 0].median()) if ordinary.any() else 0.0
    if rtol <= _RTOL:
        typical = min(typical, max(1.0, typical / 32))
    return max(typical, min(float(sizes[-1]) / 100, 0.1))
