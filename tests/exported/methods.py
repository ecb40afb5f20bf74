"""A model with two methods that share a weight and a buffer, for pt_export."""

import collections
from pathlib import Path

import idna
import torch
from samples import module
from torch import nn
from torch.export import Dim

Reading = collections.namedtuple("Reading", ["total", "scaled"])


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.add = nn.Linear(200, 100)
        self.total = nn.Buffer(torch.zeros(100))

    def count(self, rows):
        self.total += self.add(rows).sum(0)
        return self.total.max()


def make(note):
    counter = Counter()
    counter.extra_files = {
        "note.txt": idna.encode("bücher.example"),
        "data": Path(note).read_text(),
    }

    def read(self, probe):
        return Reading(self.inner.total + self.inner.add(probe), self.add(probe))

    # Its `add` is another layer than the counter's.
    reader = module(read, inner=counter, add=nn.Linear(200, 2))
    rows = [(torch.randn(count, 200),) for count in (2, 5)]
    return {
        "add": (counter.count, rows, ({0: Dim("rows")},)),
        "read": (reader, {"probe": torch.randn(200)}),
    }
