"""A sequence model with many kinds of layer, views that are written to, and a shared weight."""

from __future__ import annotations

import torch
from torch import Tensor, nn

WORDS, WIDTH = 12, 8


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH)
        self.recurrent = nn.GRU(WIDTH, WIDTH, batch_first=True)
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.decoder = nn.Linear(WIDTH, WORDS)
        self.decoder.weight = self.embedding.weight

    def forward(self, words: Tensor, labels: Tensor) -> Tensor:
        x, _ = self.recurrent(self.embedding(words))
        query, key, value = self.attention(self.norm(x)).chunk(3, dim=-1)
        x = x + torch.softmax(query @ key.transpose(1, 2) / 3, dim=-1) @ value
        x[:, 0] *= 0.5
        scale = x.detach().mean()
        x = nn.functional.gelu(torch.cat([x[:, -2:], x[:, :1]], dim=1).mean(1) - scale)
        return nn.functional.cross_entropy(self.decoder(x), labels)


def make():
    torch.manual_seed(0)
    words = torch.randint(WORDS, (16, 5)).repeat(20, 1, 1)  # One batch, so that the loss falls.
    return Mixed(), words, words[..., -1].contiguous()


def batches():
    from app.train.stripes import Batches  # Only pt_export has this file.

    return Batches(*make()[1:]), ()
