"""Saves a flatbuffer with most kinds of value and instruction, which calls no ATen operator."""

import sys

import torch
from torch import Tensor


class Restored(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.arange(6).view(2, 3)

    @torch.jit.export
    def __getstate__(self):
        return self.table, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[Tensor, bool]):
        self.table = state[0]
        self.training = state[1]

    def forward(self):
        return self.table


class Holder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.view = torch.arange(12.0).view(3, 4).t()[1:]
        self.named = {"a": torch.ones(2, dtype=torch.uint8), "b": torch.ones(0)}
        self.pair = [torch.ones(1, dtype=torch.double), torch.ones(2, 1).expand(2, 3)]


class Instructions(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.holder = Holder()
        self.restored = Restored()
        self.last = torch.zeros(1)
        self.plain = ([1, 2], [0.5], [True], "text", 2j, torch.device("cpu"))

    def forward(self, x: Tensor, other: Tensor | None = None, swap: bool = True):
        first, second = self.holder.pair
        for _ in range(x.dim()):
            if swap:
                first, second = second, first
        if other is not None and not swap:
            raise ValueError("not reached")
        before = self.last
        self.last = x
        found = {"view": self.holder.view, "named": self.holder.named["a"]}
        return [first, second, before, self.restored()], found, f"{x.dtype} {x.device}", self.plain


torch.jit.script(Instructions())._save_for_lite_interpreter(sys.argv[1], _use_flatbuffer=True)
