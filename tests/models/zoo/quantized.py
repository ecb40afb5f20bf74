"""Models quantized for QNNPACK. Kernels round differently by CPU, so cases allow a few steps."""

import torch
import torchvision
from torch import Tensor, nn
from torch.ao import quantization

from zoo.sample import Sample, call, forward_arrays, images, noise, settle_batch_norm, traced
from zoo.vision import seed_mobilenet


def _quantize(model, calibration, weight_observer):
    activation = quantization.MinMaxObserver.with_args(dtype=torch.quint8)
    model.qconfig = quantization.QConfig(activation=activation, weight=weight_observer)
    quantization.prepare(model, inplace=True)
    with torch.no_grad():
        model(calibration)
    return quantization.convert(model, inplace=True)


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.quant = quantization.QuantStub()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.skip = torch.ao.nn.quantized.FloatFunctional()
        self.pool = nn.Sequential(nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(2), nn.Flatten())
        self.head = nn.Linear(32, 10)
        self.dequant = quantization.DeQuantStub()

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(self.quant(x))
        x = self.skip.add(x, self.depthwise(x))
        return self.dequant(self.head(self.pool(x)))


def int8():
    calibration = images(8, 16, stream=9)
    model = settle_batch_norm(Residual(), calibration)
    quantization.fuse_modules(model.stem, ["0", "1", "2"], inplace=True)
    _quantize(model, calibration, quantization.default_per_channel_weight_observer)
    x = images(1, 16)
    steps = 3.5 * model.head.scale
    cases = [call(model, x, atol=steps), call(model, images(2, 16, stream=1), atol=steps)]
    arrays = forward_arrays(cases[0])
    return Sample(traced(model, x), {"cases.json": cases}, arrays, form="prepacked")


def mobilenet_v2_int8():
    model = seed_mobilenet(torchvision.models.quantization.mobilenet_v2())
    model.fuse_model(is_qat=False)
    x = images(1, 224)
    calibration = torch.cat([x, images(1, 224, stream=9)])
    _quantize(model, calibration, quantization.default_weight_observer)
    case = call(model, x, atol=8.5 * model.classifier[1].scale)
    return Sample(traced(model, x), {"cases.json": [case]}, forward_arrays(case), form="prepacked")


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(8, 16)
        self.lstm = nn.LSTM(16, 16)
        self.head = nn.Linear(16, 4)

    def forward(self, x: Tensor) -> Tensor:
        states, _ = self.lstm(self.project(x))
        return self.head(states)


def dynamic_int8():
    model = quantization.quantize_dynamic(Tagger().eval(), {nn.Linear, nn.LSTM}, torch.qint8)
    case = call(model, noise(6, 2, 8), rtol=0.02)
    return Sample(torch.jit.script(model), {"cases.json": [case]}, forward_arrays(case))
