"""Writes models that eager PyTorch runs on a desktop, and that its own mobile build does not."""

import sys
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.ao import quantization
from torch.ao.nn import quantized

sys.path.insert(0, str(Path(__file__).parents[1] / "models"))

from zoo.sample import Sample, call, noise, tokens, traced
from zoo.write import write_sample


def _scripted(model, *cases):
    return Sample(torch.jit.script(model), {"cases.json": list(cases)})


def _quantize_for_x86(model, calibration):
    # On a processor with VNNI, the default engine computes a 3D transposed convolution wrongly.
    torch.backends.quantized.engine = "fbgemm"
    model.eval().qconfig = quantization.get_default_qconfig("x86")
    for layer in model.modules():
        if isinstance(layer, nn.ConvTranspose3d):  # No engine has these with a scale by channel.
            layer.qconfig = quantization.default_qconfig
    quantization.prepare(model, inplace=True)
    model(calibration)
    return quantization.convert(model, inplace=True)


class SharedHead(nn.Module):
    """Applies each of two layers to inputs of different scales, and then reads their weights."""

    def __init__(self):
        super().__init__()
        self.fine = quantization.QuantStub()
        self.coarse = quantization.QuantStub()
        self.head = nn.Conv2d(3, 5, 3, padding=1)
        self.project = nn.Linear(7, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        levels = [self.fine(x), self.coarse(x * 3 + 1)]
        results = [self.head(level).dequantize() for level in levels]
        return results + [self.project(level).dequantize() for level in levels]

    @torch.jit.export
    def weights(self) -> list[Tensor]:
        return [self.head.weight().dequantize(), self.project.weight().dequantize()]


def shared_int8():
    x = noise(2, 3, 6, 7)
    model = _quantize_for_x86(SharedHead(), x)
    steps = 1.5 * max(model.head.scale, model.project.scale)
    cases = [call(model, x, atol=steps), call(model, x * 0.5, atol=steps)]
    return _scripted(model, *cases, call(model, method="weights"))


def video_int8():
    x = noise(2, 3, 4, 6, 8)
    layers = [nn.Conv3d(3, 5, 3, padding=1), nn.MaxPool3d(2), nn.ConvTranspose3d(5, 4, 2, 2)]
    model = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub())
    model = _quantize_for_x86(model, x)
    return _scripted(model, call(model, x, atol=2.5 * model[3].scale))


class Lookups(nn.Module):
    def __init__(self):
        super().__init__()
        words, bags = nn.Embedding(11, 8), nn.EmbeddingBag(11, 8, mode="sum")
        words.qconfig = bags.qconfig = quantization.float_qparams_weight_only_qconfig
        self.words = quantized.Embedding.from_float(words)
        self.bags = quantized.EmbeddingBag.from_float(bags)

    def forward(self, ids: Tensor, offsets: Tensor) -> list[Tensor]:
        return [self.words(ids), self.bags(ids, offsets)]


def lookups_int8():
    model = Lookups()
    return _scripted(model, call(model, tokens(11, 7), torch.tensor([0, 2, 2, 7])))


class Padded(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(8, 2, 12, batch_first=True), 2
        )

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        return self.encoder(x, src_key_padding_mask=padding)


def padded_transformer():
    model = Padded().eval()
    at_the_end = torch.arange(5) >= torch.tensor([[5], [2], [3]])
    masks = [at_the_end, at_the_end.flip(1)]  # Only the first makes a nested tensor.
    return _scripted(model, *(call(model, noise(3, 5, 8), mask) for mask in masks))


def float16():
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Linear(5, 6)).eval().half()
    return _scripted(model, call(model, noise(2, 3, 6, 7).half(), atol=4e-3))


class RareDtypes(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("depths", torch.tensor([0, 40000, 65535], dtype=torch.uint16))
        self.register_buffer("gains", torch.tensor([0.5, -3, 20]).to(torch.float8_e4m3fn))

    def forward(self, x: Tensor) -> list[Tensor]:
        same = x.to(self.depths.dtype) == self.depths
        return [same, self.depths.float() * self.gains.float()]


def rare_dtypes():
    model = RareDtypes()
    return _scripted(model, call(model, torch.tensor([1, 40000, 65535])))


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 24)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.project(x).chunk(3, -1)
        return (query @ key.transpose(-1, -2)).softmax(-1) @ value


def attention():
    """A small batched product takes another kernel than a large one."""
    model, x = Attention().eval(), noise(2, 16, 8)
    cases = {"traced.json": [call(model, x)], "cases.json": [call(model, noise(2, 7, 8))]}
    return Sample(traced(model, x), cases)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for name in sys.argv[2:]:
        torch.manual_seed(0)
        write_sample(globals()[name](), Path(sys.argv[1]) / name)
