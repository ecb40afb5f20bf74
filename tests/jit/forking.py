"""Saves a model that forks, with an input and its result in eager PyTorch."""

import sys

import numpy as np
import torch


def doubled(x):
    return x + x


class Forking(torch.nn.Module):
    def forward(self, x):
        futures = [torch.jit.fork(doubled, x + step) for step in range(4)]
        for future in futures:
            x = x + torch.jit.wait(future)
        return x


model, x_file, y_file = sys.argv[1:]
x = torch.arange(6.0)
torch.jit.script(Forking()).save(model)
np.save(x_file, x.numpy())
np.save(y_file, Forking()(x).numpy())
