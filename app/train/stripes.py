"""A small convolutional network that tells which way the stripes in a noisy image run."""

from __future__ import annotations

import torch
from torch import Tensor, nn

STEPS, BATCH, SIZE, DIRECTIONS = 20, 16, 16, 4


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(1, 8, 3, padding=1, bias=False),
            nn.BatchNorm2d(8),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(8, 16, 3, padding=1),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(16, DIRECTIONS),
        )

    def forward(self, images: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.layers(images), labels)


class Batches(nn.Module):  # type: ignore[misc]
    """Holds the training data. An app would gather its own."""

    def __init__(self, inputs: Tensor, labels: Tensor) -> None:
        super().__init__()
        self.inputs, self.labels = nn.Buffer(inputs), nn.Buffer(labels)

    def forward(self) -> tuple[Tensor, Tensor]:
        return self.inputs, self.labels


def make() -> tuple[nn.Module, Tensor, Tensor]:
    """The untrained network, and a batch of images and one of labels for each step."""
    torch.manual_seed(0)
    labels = torch.randint(DIRECTIONS, (STEPS, BATCH))
    angles = labels[..., None, None, None] * (torch.pi / DIRECTIONS)
    ramp = torch.arange(float(SIZE))
    phases = ramp * angles.cos() + ramp[:, None] * angles.sin() + 6 * torch.rand(angles.shape)
    return Network(), (1.5 * phases).sin() + 0.3 * torch.randn(phases.shape), labels


def network() -> tuple[nn.Module, tuple[Tensor, Tensor]]:
    model, inputs, labels = make()
    return model, (inputs[0], labels[0])


def batches() -> tuple[nn.Module, tuple[()]]:
    return Batches(*make()[1:]), ()
