"""all-MiniLM-L6-v2: a BERT encoder, whose states are averaged into a sentence's embedding."""

import torch
from torch import Tensor, nn

WIDTH, HEADS, LAYERS, EPSILON = 384, 12, 6, 1e-12
# What the checkpoint calls each part, and what this file does. The order matters.
_NAMES = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.self.": "",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "expand",
    "output.dense": "contract",
    "output.LayerNorm": "output_norm",
}
_UNUSED = ("pooler.", "embeddings.position_ids")


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.expand, self.contract = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attention_norm, self.output_norm = (nn.LayerNorm(WIDTH, EPSILON) for _ in range(2))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        heads = [
            project(x).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        ]
        attended = nn.functional.scaled_dot_product_attention(*heads, mask)
        x = self.attention_norm(x + self.mix(attended.transpose(1, 2).flatten(2)))
        return self.output_norm(x + self.contract(nn.functional.gelu(self.expand(x))))


class MiniLM(nn.Module):
    def __init__(self, weights):
        super().__init__()
        self.words, self.positions, self.segments = (
            nn.Embedding(n, WIDTH) for n in (30522, 512, 2)
        )
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.load_state_dict({_ours(k): v for k, v in weights.items() if not k.startswith(_UNUSED)})

    def forward(self, tokens: Tensor) -> Tensor:
        present = tokens != 0
        x = self.words(tokens) + self.positions(torch.arange(tokens.size(1)))
        x = self.norm(x + self.segments(torch.zeros_like(tokens)))
        for layer in self.layers:
            x = layer(x, present[:, None, None, :])
        return nn.functional.normalize((x * present.unsqueeze(2)).sum(1))


def _ours(name):
    for theirs, ours in _NAMES.items():
        name = name.replace(theirs, ours)
    return name


def tokenize(vocabulary, sentences):
    """Takes only words that the vocabulary has whole, and pads with zeros."""
    rows = [[vocabulary.index(word) for word in f"[CLS] {s} [SEP]".split()] for s in sentences]
    return nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
