"""The models of each part of the race. benchmark/peers/BUILD.bazel has our targets for them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from bootstrap import pins

OURS = "ours"
PEERS = {"executorch": "ExecuTorch", "onnxruntime": "ONNX Runtime"}


@dataclass(frozen=True)
class Entry:
    """One model in the race."""

    name: str
    title: str
    definition: str  # its name in the source
    source: str = "models"  # benchmark/peers/models.py, or an architecture: small or full
    quantize: str = ""

    @property
    def label(self) -> str:
        """The target that gives our model file."""
        package = "tests/architectures" if self.source == "small" else "benchmark/peers"
        return f"//{package}:{self.name}"

    @property
    def worker(self) -> str:
        """The program in //benchmark/peers whose runtime runs it."""
        return "worker" if self.source == "models" else "architectures_worker"

    @property
    def max_error(self) -> float:
        """How far a result may be from eager PyTorch's float one, as a fraction of its norm."""
        # ExecuTorch's quantizer loses 0.3 of MobileNetV2's result. A wrong result is off by 1.
        return 0.5 if self.quantize else 0.001


def _model(name: str, title: str) -> Entry:
    return Entry(name, title, name)


def _int8(entry: Entry, quantize: str) -> Entry:
    title = f"{entry.title} in {quantize.replace('_', ' ')}"
    return replace(entry, name=f"{entry.name}_int8", title=title, quantize=quantize)


MOBILENET = _model("mobilenet_v2", "MobileNetV2")
ENCODER = _model("minilm", "MiniLM-L6")
_FLOAT = (
    MOBILENET,
    _model("efficientnet_b0", "EfficientNet-B0"),
    _model("resnet18", "ResNet-18"),
    ENCODER,
    _model("vit_tiny", "ViT-Tiny"),
    _model("lstm", "LSTM"),
)
_ARCHITECTURES = re.findall(
    r'^ +"(\w+)",$', (pins.PROJECT / "tests/architectures/names.bzl").read_text(), re.MULTILINE
)

# In the order that they run in.
PARTS = {
    "float": _FLOAT,
    "int8": (_int8(MOBILENET, "int8"), _int8(ENCODER, "dynamic_int8")),
    "decoding": (_model("distilgpt2", "distilgpt2 per token"),),
    "busy": _FLOAT,
    "architectures": tuple(Entry(name, f"`{name}`", name, "small") for name in _ARCHITECTURES),
    "full_size": tuple(Entry(f"{name}_full", f"`{name}`", name, "full") for name in _ARCHITECTURES),
    "cold_build": (MOBILENET, ENCODER),
}
# Exporting the architectures at their published sizes takes long, and many gigabytes.
DEFAULT_PARTS = [part for part in PARTS if part != "full_size"]
HEADLINE = PARTS["float"] + PARTS["int8"] + PARTS["decoding"]
NAMES = list(dict.fromkeys(entry.name for entries in PARTS.values() for entry in entries))
