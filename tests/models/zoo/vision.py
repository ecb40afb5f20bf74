"""Float models that take images."""

import io
from dataclasses import replace

import torch
import torchvision
from torch import Tensor, nn
from torch.utils.bundled_inputs import augment_model_with_bundled_inputs, bundle_large_tensor

from zoo.sample import (
    Sample,
    call,
    forward_arrays,
    images,
    noise,
    scripted_with_inputs,
    settle_batch_norm,
    traced,
)


def convnet():
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, padding=1, groups=8),
        nn.BatchNorm2d(8),
        nn.ReLU6(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 1),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(64, 10),
    )
    settle_batch_norm(model, images(8, 32, stream=9))
    cases = [call(model, images(1, 32)), call(model, images(2, 22, stream=1))]
    return Sample(traced(model, images(1, 32)), {"cases.json": cases}, forward_arrays(cases[0]))


def flatbuffer():
    return replace(convnet(), form="flatbuffer")


class Upsampler(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 8, 3, stride=2, padding=1),
            nn.BatchNorm2d(8),
            nn.ReLU6(),
            nn.ConvTranspose2d(8, 4, 2, stride=2),
            nn.ReLU(),
        )
        self.head = nn.Sequential(nn.Linear(4 * 8 * 8, 16), nn.ReLU(), nn.Linear(16, 3))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x).flatten(1))

    @torch.jit.export
    def scaled(self, x: Tensor, factor: float) -> Tensor:
        return self.forward(x) * factor


def prepacked():
    model = settle_batch_norm(Upsampler(), images(8, 8, stream=9))
    x = images(1, 8)
    script = scripted_with_inputs(model, forward=[(x,)], scaled=[(x, 2.5)])
    cases = [call(model, x), call(model, images(2, 8, stream=1), 2.5, method="scaled")]
    cases.append(call(model, x, 2.5, method="scaled"))  # This call and the first are bundled.
    return Sample(
        script,
        {"cases.json": cases},
        forward_arrays(cases[0]) | {"y_scaled.npy": cases[2]["expected"]},
        extra_files={"labels.txt": "circle\nsquare\ntriangle\n"},
        form="prepacked",
    )


def seed_mobilenet(model):
    """Gives MobileNetV2 weights with which its logits depend on the image, and not on rounding.

    With torchvision's own initial weights the signal dies out. With batch norms centred on zero,
    52 random layers amplify every rounding error. Filters that blur keep the image and damp noise.
    """
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3) and layer.groups > 1:
            nn.init.normal_(layer.weight, mean=0.1, std=0.1)
    nn.init.normal_(model.classifier[1].weight, std=0.05)
    return settle_batch_norm(model, images(4, 224, stream=9), scale=(0.5, 1.0), shift=(1.0, 2.0))


def mobilenet_v2_plain():
    model = seed_mobilenet(torchvision.models.mobilenet_v2())
    x = images(1, 224)
    case = call(model, x)
    return Sample(traced(model, x), {"cases.json": [case]}, forward_arrays(case))


def mobilenet_v2():
    return replace(mobilenet_v2_plain(), form="prepacked")


def mobilenet_v2_bundled():
    """With bundled inputs, whose methods have operators that no trace runs."""
    sample = mobilenet_v2()
    script = torch.jit.load(io.BytesIO(sample.script.save_to_buffer()))
    augment_model_with_bundled_inputs(script, [(bundle_large_tensor(sample.arrays["x.npy"]),)])
    return replace(sample, script=script)


def one_linear():
    model = nn.Linear(8, 8).eval()
    case = call(model, noise(3, 8))
    script = traced(model, noise(3, 8))
    return Sample(script, {"cases.json": [case]}, forward_arrays(case), form="prepacked")


class Detector(nn.Module):
    """Proposes a box around each bright cell, and classifies those that survive suppression."""

    def __init__(self):
        super().__init__()
        self.backbone = nn.Conv2d(3, 4, 3, padding=1)
        self.classifier = nn.Linear(4 * 2 * 2, 3)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone(image).relu()
        brightness = nn.functional.avg_pool2d(image.mean(1), 4)[0]
        cells = (brightness > 0.25).nonzero()
        if cells.size(0) == 0:
            return torch.zeros(0, 4), torch.zeros(0, 3)
        scores = brightness[cells[:, 0], cells[:, 1]]
        centres = cells.flip(1).float() * 4 + 2
        boxes = torch.cat([centres - 5, centres + 5], 1).clamp(0, image.size(3))
        boxes = boxes[torchvision.ops.nms(boxes, scores, 0.3)]
        regions = torchvision.ops.roi_align(features, [boxes], 2, sampling_ratio=2)
        return boxes, self.classifier(regions.flatten(1)).softmax(1)


def detector():
    model = Detector().eval()
    empty = call(model, torch.zeros(1, 3, 32, 32))
    crowded = call(model, images(1, 32).abs())
    assert len(empty["expected"][0]) == 0 and 4 < len(crowded["expected"][0]) < 40
    return Sample(torch.jit.script(model), {"cases.json": [empty, crowded], "empty.json": [empty]})
