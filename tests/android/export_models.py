"""Saves the models of the Java tests, into the folder that is given."""

import sys
from pathlib import Path
from typing import Any, Optional

import numpy
import torch
from torch import Tensor, nn

from ptconvert.archive import make_reproducible

# probes.cc defines them.
PROBES = torch.library.Library("probes", "DEF")
for schema in [
    "bytes(str text) -> int[]",
    "fail(str kind) -> int",
    "block(Tensor flags) -> int",
    "watch(Tensor tensor) -> bool",
    "watched_is_alive() -> bool",
    "threads() -> int",
]:
    PROBES.define(schema, alias_analysis="CONSERVATIVE")

# TorchScript does not read `X | None` inside a container.
Sparse = dict[str, list[Optional[int]]]  # noqa: UP045


class Api(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.arange(4.0)
        self.stored = torch.zeros(1)
        self.mask = torch.tensor([True, False])
        self.halves = torch.tensor([0.1, -65504.0], dtype=torch.float16)
        self.shorts = torch.tensor([1], dtype=torch.int16)

    def forward(self, value: Any) -> Any:
        return value

    @torch.jit.export
    def typed(
        self, words: list[str], table: Sparse, counts: dict[int, int]
    ) -> tuple[list[str], Sparse, dict[int, int]]:
        words.append("end")
        return words, table, counts

    @torch.jit.export
    def optionals(self) -> list[Optional[int]]:  # noqa: UP045
        return [1, None]

    @torch.jit.export
    def negated(self, x: Tensor) -> Tensor:
        return torch._neg_view(x)

    @torch.jit.export
    def repeated(self, count: int) -> Tensor:
        return self.weight.expand(count, 4)

    @torch.jit.export
    def last_row(self, x: Tensor) -> Tensor:
        return x[-1]

    @torch.jit.export
    def zeroed(self, x: Tensor) -> Tensor:
        return x.zero_()

    @torch.jit.export
    def swap(self, x: Tensor) -> Tensor:
        before = self.stored
        self.stored = x
        return before

    @torch.jit.export
    def bools(self) -> Tensor:
        return self.mask

    @torch.jit.export
    def float16s(self) -> Tensor:
        return self.halves

    @torch.jit.export
    def int16s(self) -> Tensor:
        return self.shorts

    @torch.jit.export
    def dtype_of(self, x: Tensor) -> int:
        return x.dtype

    @torch.jit.export
    def block_twice(self, first: Tensor, second: Tensor) -> tuple[int, int]:
        return torch.ops.probes.block(first), torch.ops.probes.block(second)

    @torch.jit.export
    def float_keys(self) -> dict[float, int]:
        return {0.5: 1}

    @torch.jit.export
    def device(self) -> torch.device:
        return self.weight.device

    @torch.jit.export
    def utf8(self, text: str) -> list[int]:
        return torch.ops.probes.bytes(text)

    @torch.jit.export
    def fail(self, kind: str) -> int:
        return torch.ops.probes.fail(kind)

    @torch.jit.export
    def block(self, flags: Tensor) -> int:
        return torch.ops.probes.block(flags)

    @torch.jit.export
    def watch(self) -> bool:
        return torch.ops.probes.watch(self.weight)

    @torch.jit.export
    def watched_is_alive(self) -> bool:
        return torch.ops.probes.watched_is_alive()

    @torch.jit.export
    def threads(self) -> int:
        return torch.ops.probes.threads()


class View(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.transpose(0, -1)


def save(module, path, **options):
    data = torch.jit.script(module)._save_to_buffer_for_lite_interpreter(**options)
    path.write_bytes(make_reproducible(data))


folder = Path(sys.argv[1])
save(Api(), folder / "api.ptl", _extra_files={"naïve.txt": "a\0b \U0001f600"})
save(View(), folder / "view.ptl")
numpy.save(folder / "view_input.npy", numpy.ones((2, 3), numpy.float32))
