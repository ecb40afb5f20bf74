"""Saves the model of the C API's tests. It calls only what //tests/selective:prepacked holds."""

import sys
from pathlib import Path
from typing import Any, Optional

import torch
from torch import Tensor, nn

from ptconvert.archive import make_reproducible

# TorchScript does not read `X | None` inside a container.
Sparse = dict[str, list[Optional[int]]]  # noqa: UP045


class Values(nn.Module):
    def __init__(self):
        super().__init__()
        self.stored = torch.zeros(1)
        self.turns = torch.zeros(1)
        pairs = torch.tensor([1 + 2j, 3 - 4j])
        numbers = [torch.tensor([1.5, -2.0]), torch.tensor([1, -300], dtype=torch.int16), pairs]
        self.lazy = [*map(torch._neg_view, numbers), pairs.conj(), torch._neg_view(pairs.conj())]
        self.wide = torch.tensor([1], dtype=torch.float8_e5m2)

    def forward(self, value: Any) -> Any:
        return value

    @torch.jit.export
    def typed(
        self, gains: list[float], table: Sparse, pair: tuple[list[bool], dict[int, str]]
    ) -> tuple[list[float], Sparse, tuple[list[bool], dict[int, str]]]:
        return gains, table, pair

    @torch.jit.export
    def swap(self, x: Tensor) -> Tensor:
        before = self.stored
        self.stored = x
        return before

    @torch.jit.export
    def lazy_views(self) -> list[Tensor]:
        return self.lazy

    @torch.jit.export
    def float8(self) -> Tensor:
        return self.wide

    @torch.jit.export
    def float_keys(self) -> dict[float, int]:
        return {0.5: 1}

    @torch.jit.export
    def fail(self, message: str) -> None:
        raise ValueError(message)

    @torch.jit.export
    def busy_loop(self, x: Tensor, turns: int) -> Tensor:
        for _ in range(turns):
            self.turns = x.flatten()
        return self.turns

    @torch.jit.export
    def idle_loop(self, turns: int) -> int:
        """A loop that calls no operator."""
        last = -1
        for turn in range(turns):
            last = turn
        return last


script = torch.jit.script(Values())
data = script._save_to_buffer_for_lite_interpreter(_extra_files={"note.txt": "a\0b"})
Path(sys.argv[1]).write_bytes(make_reproducible(data))
