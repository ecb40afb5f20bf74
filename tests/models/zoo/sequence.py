"""Models that take tokens, text and sound."""

import torch
from torch import Tensor, nn

from zoo.sample import Sample, call, forward_arrays, noise, tokens, traced


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.lstm = nn.LSTM(16, 24, num_layers=2, batch_first=True)
        self.gru = nn.GRU(24, 12, batch_first=True, bidirectional=True)
        self.head = nn.Linear(24, 5)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        states, (_, cell) = self.lstm(self.embedding(ids))
        states, _ = self.gru(states)
        return self.head(states[:, -1]), cell


def lstm():
    model = Recurrent().eval()
    cases = [call(model, tokens(50, 1, 12)), call(model, tokens(50, 3, 5, stream=1))]
    return Sample(torch.jit.script(model), {"cases.json": cases})


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(256, 128)
        self.position = nn.Parameter(torch.randn(64, 128))
        layer = nn.TransformerEncoderLayer(128, 4, 256, activation="gelu", batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.per_token = nn.Linear(128, 32)
        self.head = nn.Linear(32, 8)
        for weight in self.encoder.parameters():  # The layers start as copies of each other.
            if weight.dim() > 1:
                nn.init.xavier_uniform_(weight)

    def forward(self, ids: Tensor) -> Tensor:
        states = self.encoder(self.embedding(ids) + self.position)
        return self.head(self.per_token(states).tanh().mean(1))


def transformer():
    model = Encoder().eval()
    ids = tokens(256, 1, 64)
    cases = [call(model, ids), call(model, tokens(256, 2, 64, stream=1))]
    return Sample(traced(model, ids), {"cases.json": cases}, forward_arrays(cases[0]))


class Sentiment(nn.Module):
    def __init__(self):
        super().__init__()
        words = ["<unknown>", "good", "bad", "café", "naïve", "日本語", "🙂"]
        self.vocabulary = {word: number for number, word in enumerate(words)}
        self.embedding = nn.Embedding(len(words), 8)
        self.head = nn.Linear(8, 2)

    @torch.jit.export
    def tokenize(self, text: str) -> tuple[list[str], list[int]]:
        # With no separator, TorchScript's split cuts some UTF-8 characters in two.
        words = text.replace(",", "").split(" ")
        return words, [self.vocabulary.get(word, 0) for word in words]

    def forward(self, text: str, emphasis: dict[str, float]) -> dict[str, Tensor]:
        words, ids = self.tokenize(text)
        weights = torch.tensor([emphasis.get(word, 1.0) for word in words])
        summary = (self.embedding(torch.tensor(ids)) * weights.unsqueeze(1)).mean(0)
        return {"résumé": summary, "scores": self.head(summary).softmax(0)}


def text():
    model = Sentiment().eval()
    cases = [
        call(model, "good café, naïve 日本語 🙂", {"café": 2.0, "🙂": 0.5}),
        call(model, "bad weather", {"bad": 3.0}),
        call(model, "naïve, 日本語 über 🙂", method="tokenize"),
    ]
    return Sample(torch.jit.script(model), {"cases.json": cases})


class Filter(nn.Module):
    """Each result is wrong if a lazy conjugation or negation is lost on the way to a kernel."""

    def __init__(self):
        super().__init__()
        self.register_buffer("window", torch.hann_window(64))
        self.response = nn.Parameter(torch.randn(33, 1, 2))

    def forward(self, wave: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        spectrum = torch.stft(wave, 64, 16, window=self.window, return_complex=True)
        filtered = spectrum.conj() * torch.view_as_complex(self.response)
        restored = torch.istft(filtered, 64, 16, window=self.window, length=wave.size(0))
        covariance = spectrum.conj().transpose(0, 1) @ spectrum
        return restored, torch.view_as_real(covariance), spectrum.conj().imag + spectrum.abs()


def audio():
    model = Filter().eval()
    return Sample(torch.jit.script(model), {"cases.json": [call(model, noise(512))]})
