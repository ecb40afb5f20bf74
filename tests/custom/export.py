"""Loads custom.cc into eager PyTorch, and writes a model that uses it, with its cases."""

import ctypes
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

sys.path.append(str(Path(__file__).parents[1] / "models"))

from zoo.sample import Sample, call, noise
from zoo.write import write_sample


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.offsets = torch.classes.demo.Offsets(noise(4, stream=2), 3)

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.demo.negated(self.offsets.apply(torch.ops.demo.plus_one(x)))


def main(library, folder):
    # The library is linked with no PyTorch, so it takes its symbols from the global scope.
    ctypes.CDLL("libtorch_cpu.so", ctypes.RTLD_GLOBAL)
    torch.classes.load_library(library)
    model = Model().eval()
    floats, doubles = call(model, noise(2, 4)), call(model, noise(4, stream=1).double())
    cases = {"cases.json": [floats, doubles], "floats.json": [floats]}
    write_sample(Sample(torch.jit.script(model), cases), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
