"""Small models to quantize. Run with a folder, it writes two, with their float results."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ptconvert.archive import make_reproducible


class Residual(nn.Module):
    """Has every operator that keeps tensors in int8."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU6())
        self.body = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.side = nn.Sequential(nn.Conv2d(8, 4, 1), nn.Hardswish(inplace=True))
        self.head = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 5))

    def forward(self, x):
        x = functional.max_pool2d(self.stem(x), 2)
        y = self.body(x)
        y += x
        y = torch.cat([functional.relu(y, inplace=True), self.side(x)], 1)
        y = functional.avg_pool2d(functional.hardtanh(y, 0.1, 2.0), 2)
        y = functional.adaptive_avg_pool2d(y, (2, 2)).mean([2, 3], keepdim=True)
        return self.head(y.view(y.size(0), -1))


class WritesBetweenLayers(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 3, 1), nn.Conv2d(3, 3, 2, padding="same")
        self.third = nn.Conv1d(3, 3, 3, padding=1)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x):
        self.calls.add_(1)
        y = self.first(x)
        flat = y.flatten(2)
        y[:, 0] = 1
        z = self.first(y)
        z.relu_()
        pooled = self.first(x.mean([2, 3], keepdim=True))
        return self.second(z), self.third(flat), (pooled + self.first(x)).view(-1), self.calls + 0


class Language(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(2000, 128), nn.Linear(128, 2000)
        self.head.weight = self.table.weight
        self.lstm = nn.LSTM(128, 32, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(64, 32, bias=False, batch_first=True)
        self.cell, self.back = nn.LSTMCell(32, 16), nn.Linear(16, 128)

    def forward(self, tokens):
        states = self.gru(self.lstm(self.table(tokens))[0])[0]
        last = self.cell(states[:, -1])[0]
        return states, self.head(self.back(last[0])), self.table(tokens[0, 0])


class Fragile(nn.Module):
    """One input of `delicate` is so large that int8 leaves nothing of the others."""

    def __init__(self):
        super().__init__()
        self.sturdy, self.delicate = nn.Linear(16, 16), nn.Sequential(nn.Linear(17, 16))
        self.delicate[0].weight.data[:, 16] = 0

    def forward(self, x):
        return self.delicate(functional.pad(self.sturdy(x), (0, 1), value=1e4))


@torch.no_grad()
def main(folder):
    torch.manual_seed(0)
    samples = {
        "language": (Language(), torch.randint(2000, (3, 7))),
        "residual": (Residual(), torch.randn(8, 3, 12, 16) * 3),
    }
    for name, (model, x) in samples.items():
        script = torch.jit.script(model.eval())
        (folder / f"{name}.pt").write_bytes(make_reproducible(script.save_to_buffer()))
        np.save(folder / f"{name}_input.npy", x.numpy())
        results = model(x)
        for number, result in enumerate(results if isinstance(results, tuple) else [results]):
            np.save(folder / f"{name}_result_{number}.npy", result.contiguous().numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
