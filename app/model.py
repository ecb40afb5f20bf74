"""Pretrained MobileNetV2, and a photo to try it on."""

from __future__ import annotations

from pathlib import Path

import torch
import torchvision
from safetensors import SafetensorError
from safetensors.torch import load_file
from torchvision.transforms import functional as transforms

_FIX = "Give the weights of timm's mobilenetv2_100 or torchvision's mobilenet_v2, as safetensors."
_STAGE_LENGTHS = (1, 2, 3, 4, 3, 3, 1)
# timm's name for each layer of a block, then torchvision's. The first block expands nothing.
_FIRST_BLOCK = {"conv_dw": "0.0", "bn1": "0.1", "conv_pw": "1", "bn2": "2"}
_BLOCK = {
    "conv_pw": "0.0",
    "bn1": "0.1",
    "conv_dw": "1.0",
    "bn2": "1.1",
    "conv_pwl": "2",
    "bn3": "3",
}


def _torchvision_layer_names() -> dict[str, str]:
    names = {
        "conv_stem": "features.0.0",
        "bn1": "features.0.1",
        "conv_head": "features.18.0",
        "bn2": "features.18.1",
        "classifier": "classifier.1",
    }
    blocks = [f"blocks.{s}.{b}" for s, length in enumerate(_STAGE_LENGTHS) for b in range(length)]
    for number, block in enumerate(blocks, 1):
        for theirs, ours in (_FIRST_BLOCK if number == 1 else _BLOCK).items():
            names[f"{block}.{theirs}"] = f"features.{number}.conv.{ours}"
    return names


def load_model(path: Path) -> torch.nn.Module:
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise ValueError(f"cannot read {path} as safetensors: {error}. {_FIX}") from error
    layers = _torchvision_layer_names()
    renamed = {}
    for name, tensor in weights.items():
        layer, _, parameter = name.rpartition(".")
        renamed[f"{layers.get(layer, layer)}.{parameter}"] = tensor
    model: torch.nn.Module = torchvision.models.mobilenet_v2()
    try:
        model.load_state_dict(renamed)
    except RuntimeError as error:
        cause = f"{path} does not hold the weights of MobileNetV2 for ImageNet"
        raise ValueError(f"{cause}. {_FIX}") from error
    return model.eval()


def load_photo(path: Path) -> torch.Tensor:
    """Prepares a photo as the model was evaluated, and as photo.cc does."""
    image = transforms.to_tensor(torchvision.datasets.folder.pil_loader(path))
    image = transforms.resize(image, [256], transforms.InterpolationMode.BICUBIC, antialias=True)
    image = transforms.center_crop(image, [224]).clamp(0, 1)
    batch: torch.Tensor = transforms.normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    return batch.unsqueeze(0).contiguous()


def mobilenet(weights: str, photo: str) -> tuple[torch.nn.Module, tuple[torch.Tensor]]:
    """The entry of pt_export: the model, and an example input."""
    model = load_model(Path(weights))
    labels = torchvision.models.MobileNet_V2_Weights.IMAGENET1K_V1.meta["categories"]
    model.extra_files = {"labels.txt": "".join(f"{label}\n" for label in labels)}
    return model, (load_photo(Path(photo)),)
