"""Saves a prepacked model whose methods chain convolutions, and their results in eager PyTorch."""

import sys
from pathlib import Path

import torch
from torch import nn

from ptconvert.cases import Case, write_cases
from ptconvert.prepack import prepack


def conv(inputs, outputs, size=3):
    return nn.Conv2d(inputs, outputs, size, padding=1 if size == 3 else 0)


class Chains(nn.Module):
    def __init__(self):
        super().__init__()
        self.plain = nn.Sequential(conv(3, 8), nn.ReLU(), conv(8, 8), conv(8, 4))
        self.active = nn.Sequential(conv(3, 8), nn.Hardswish(inplace=True), conv(8, 4))
        self.up = nn.Sequential(conv(3, 8), nn.ConvTranspose2d(8, 4, 2, stride=2))
        self.thin = nn.Sequential(conv(3, 1), conv(1, 8), conv(8, 4))
        self.small = nn.Sequential(conv(3, 8, 6), nn.ConvTranspose2d(8, 8, 3), conv(8, 4))
        self.left, self.right, self.last = conv(3, 8), conv(3, 8), conv(8, 4)

    def forward(self, x):
        return self.plain(x)

    @torch.jit.export
    def activation(self, x):
        return self.active(x)

    @torch.jit.export
    def transposed(self, x):
        return self.up(x)

    @torch.jit.export
    def viewed(self, x):
        return self.plain(x).view(2, -1)

    @torch.jit.export
    def channels_last(self, x):
        return self.plain(x.contiguous(memory_format=torch.channels_last))

    @torch.jit.export
    def one_channel(self, x):
        return self.thin(x)

    @torch.jit.export
    def one_pixel(self, x):
        return self.small(x)

    @torch.jit.export
    def branch(self, x):
        return self.last(self.left(x) if x.size(0) == 2 else self.right(x))

    @torch.jit.export
    def seen_between(self, x):
        between = self.left(x)
        return self.last(between) + between.view(2, 4, 2, 6, 6)[:, :, 0]


folder, *methods = sys.argv[1:]
torch.manual_seed(0)
model, x = Chains().eval(), torch.randn(2, 3, 6, 6)
prepack("chains", torch.jit.script(model), methods)._save_for_lite_interpreter(
    f"{folder}/model.ptl"
)
cases = [Case(method, method, (x,), (getattr(model, method)(x),)) for method in methods]
write_cases(Path(folder, "eager.cases"), cases)
