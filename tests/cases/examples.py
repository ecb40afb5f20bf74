"""The table of examples that both comparators are held to. As a program, it writes them for C++."""

import sys
from dataclasses import dataclass
from math import inf, nan
from pathlib import Path

import torch
from torch import tensor

from ptconvert.cases import Case, write_cases


@dataclass(frozen=True)
class Example:
    name: str
    got: object
    want: object
    rtol: float | None = None
    atol: float | None = None
    max_error: float | None = None
    step: float | None = None  # The result is `got`, quantized with this scale.


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def reordered_sums(size):
    """20,000 float32 sums of that size, added in two orders. Some cancel to almost nothing."""
    a, b = noise(200, 1024) * (size / 32), noise(1024, 100, seed=1)
    return sum(a[:, i, None] * b[i] for i in reversed(range(1024))), a @ b


def layers(dtype):
    """A small network in 16 bits, with its sums rounded once and rounded in halves."""
    once = halves = (noise(30, 64) * 5).to(dtype)
    for seed in range(1, 4):
        weight = (noise(64, 64, seed=seed) / 8).to(dtype)
        once = once @ weight
        halves = halves[:, :32] @ weight[:32] + halves[:, 32:] @ weight[32:]
    return halves, once


def beside(large, got=(0.11, 0.9), want=(0.1, 0.9)):
    return torch.cat([tensor(got), large]), torch.cat([tensor(want), large])


X = noise(7, 11)
STEPS = torch.arange(-20, 20) / 4
MASK = torch.full([998], -1e9)
TONE = torch.sin(torch.arange(256) * (torch.pi / 8))
BOXES = noise(400).abs() * 200

MATCH = [
    *(Example(f"sums of size {s:g}", *reordered_sums(s)) for s in (1e-3, 1, 300, 1e6)),
    Example("those sums after a ReLU", *(t.relu() for t in reordered_sums(300))),
    Example(
        "those sums and a mask",
        *(torch.cat([t.flatten(), MASK]) for t in reordered_sums(300)),
    ),
    Example(
        "a spectrum, empty but for a peak",
        torch.fft.fft(TONE),
        torch.fft.fft(TONE.double()).cfloat(),
    ),
    Example("float16 layers", *layers(torch.float16)),
    Example("bfloat16 layers", *layers(torch.bfloat16)),
    Example("bfloat16 against the float32 of a .npy file", X.bfloat16(), X),
    Example("a large element has its own tolerance", tensor([0.1, 1.0009e9]), tensor([0.1, 1e9])),
    Example("one quantized step", STEPS + 0.25, STEPS, step=0.25),
    Example("NaN and infinities", tensor([nan, inf, -inf, 1]), tensor([nan, inf, -inf, 1.0005])),
    Example("no elements", torch.zeros(0, 3), torch.zeros(0, 3)),
    Example("another layout", X.t().contiguous().t(), X),
    Example("a given rtol", X * 20 + 0.2, X * 20, rtol=0.02),
    Example("a given atol", X + 0.4, X, atol=0.5),
    Example("max_error", tensor([3.0, 4.4]), tensor([3.0, 4.0]), max_error=0.09),
    Example("max_error of zeros", torch.zeros(3), torch.zeros(3), max_error=0.0),
    Example("a float", 1.0005, 1),
    Example("a complex number", 1 + 2j, 1 + 2.001j),
    Example("numbers as tensors", (nan, 3, True), (tensor(nan), tensor(3), tensor(True))),
    Example("lists and tuples", ([1], (2,)), [(1,), [2]]),
    Example("the order of keys", {"a": None, "b": "é"}, {"b": "é", "a": None}),
]

DIFFER = [
    Example("beside one large element", tensor([500, -700, -1e9]), tensor([0.1, 0.9, -1e9])),
    Example("slightly, beside one", *beside(MASK[:1])),
    Example("small ones, beside one", *beside(MASK[:1], (2e-3, 1e-3), (1e-3, 2e-3))),
    Example("beside a mask over most of a row", *beside(MASK)),
    Example("beside two masks", *beside(torch.cat([MASK, 2 * MASK]))),
    Example("beside the lowest float", *beside(torch.full([9], torch.finfo().min))),
    Example("beside an added mask", *beside(noise(998) - 1e4)),
    Example("beside varied large elements", *beside((noise(998).abs() + 1) * 1e6)),
    Example("scores beside boxes", *beside(BOXES)),
    Example("the zeros of a mask", *beside(MASK, (0.01, 0.0), (0.0, 0.0))),
    Example("float16 beside a mask", *(t.half() for t in beside(MASK / 1e5, (0.12, 0.9)))),
    Example("bfloat16 beside a mask", *(t.bfloat16() for t in beside(MASK, (0.2, 0.9)))),
    Example("zeros for small values", X * 0, X * 1e-4),
    Example("float32 by 0.2%", X * 1.002, X),
    Example("float16 by 2%", (X * 1.02).half(), X.half()),
    Example("bfloat16 by 10%", (X * 1.1).bfloat16(), X.bfloat16()),
    Example("two quantized steps", STEPS + 0.5, STEPS, step=0.25),
    Example("one step with a given atol", STEPS + 0.25, STEPS, atol=0.0, step=0.25),
    Example("no tolerance", tensor([1.0000001]), tensor([1.0]), rtol=0.0, atol=0.0),
    Example("NaN for a number", tensor([nan, 1]), tensor([0.0, 1]), atol=1e30),
    Example("a number for NaN", tensor([0.0]), tensor([nan])),
    Example("the other infinity", tensor([-inf]), tensor([inf])),
    Example("beside an infinity", tensor([2, inf]), tensor([1, inf])),
    Example("an imaginary part", tensor([1 + 1j]), tensor([1 - 1j])),
    Example("max_error", tensor([3.0, 4.4]), tensor([3.0, 4.0]), max_error=0.07),
    Example("max_error of each output", (X * 1e6, X * 2), (X * 1e6, X), max_error=0.1),
    Example("max_error and NaN", tensor([nan, 1]), tensor([0.0, 1]), max_error=1e9),
    Example("max_error against zeros", torch.ones(3), torch.zeros(3), max_error=0.5),
    Example("max_error and integers", tensor([1001]), tensor([1000]), max_error=0.5),
    Example("large integers", tensor([2**60 + 1]), tensor([2**60])),
    Example("dtype", X.double(), X),
    Example("shape", X[None], X),
    Example("a float", 1.1, 1.0),
    Example("an integer for a float", 1, 1.0),
    Example("a boolean for an integer", True, 1),
    Example("a tensor for a number", tensor(1.0), 1.0),
    Example("None", None, X),
    Example("length", [1], [1, 2]),
    Example("a missing key", {"a": 1}, {"a": 1, "b": 1}),
    Example("another key", {"a": 1, "b": 1}, {"a": 1}),
    Example("a nested string", {"a": ("x",)}, {"a": ("y",)}),
]

if __name__ == "__main__":
    cases = [
        Case(e.name, verdict, (e.got, e.max_error, e.step), (e.want,), e.rtol, e.atol)
        for verdict, examples in (("match", MATCH), ("differ", DIFFER))
        for e in examples
    ]
    write_cases(Path(sys.argv[1]), cases)
