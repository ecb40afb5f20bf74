"""Traces pretrained ResNet-18 and MiniLM, and writes what eager PyTorch makes of real inputs."""

import argparse
from pathlib import Path

import numpy as np
import torch
import torchvision
from safetensors.torch import load_file

import minilm
from cases import CaseWriter
from ptconvert.archive import make_reproducible

SENTENCES = [
    "a man is eating food",
    "someone has a meal",
    "the stock market fell sharply on monday",
]


def _resnet(weights, photo):
    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(weights))
    image = torch.from_numpy(np.load(photo))
    labels = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.meta["categories"]
    assert labels[model(image).argmax()] == "espresso"
    return model, [image]


def _minilm(weights, vocabulary):
    model = minilm.MiniLM(load_file(weights)).eval()
    words = vocabulary.read_text(encoding="utf-8").split("\n")
    batch = minilm.tokenize(words, SENTENCES)
    eating, meal, market = model(batch)
    assert eating @ meal > 0.4 and eating @ market < 0.1
    return model, [batch, minilm.tokenize(words, SENTENCES[:1])]


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--resnet", "--photo", "--minilm", "--vocabulary", "--out"):
        parser.add_argument(option, type=Path, required=True)
    args = parser.parse_args()
    torch.set_num_threads(1)
    writer = CaseWriter(args.out, "pretrained_arrays")
    models = {
        "pretrained_minilm": _minilm(args.minilm, args.vocabulary),
        "pretrained_resnet18": _resnet(args.resnet, args.photo),
    }
    for name, (model, inputs) in models.items():
        script = torch.jit.trace(model, inputs[0], check_trace=False)
        (args.out / f"{name}.pt").write_bytes(make_reproducible(script.save_to_buffer()))
        writer.write(name, [{"args": [x], "expected": model(x)} for x in inputs])


if __name__ == "__main__":
    main()
