"""Writes real inputs for MobileNetV2 and MiniLM, their float results, and MiniLM as TorchScript."""

import argparse
import json
import runpy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from ptconvert.archive import make_reproducible

CALIBRATION_PHOTOS = """astronaut.png motorcycle_left.png camera.png ihc.png hubble_deep_field.jpg
grass.png coins.png retina.jpg"""
OTHER_PHOTOS = """coffee.png chelsea.png rocket.jpg motorcycle_right.png clock_motion.png brick.png
page.png"""
SENTENCES = [
    "a man is eating food",
    "someone has a meal",
    "the stock market fell sharply on monday",
    "two children play football in the park after school",
    "how do i reset my password ?",
    "the train to paris leaves at nine",
    "rain",
    "she wrote a long letter to her sister about the war",
]


def _photos(weights, files, out):
    example = runpy.run_path("app/model.py")
    paths = {path.name: path for path in map(Path, files.split()) if path.parent.name == "data"}
    calibration, photos = (
        torch.cat([example["load_photo"](paths[name]) for name in names.split()])
        for names in (CALIBRATION_PHOTOS, OTHER_PHOTOS)
    )
    logits = example["load_model"](weights)(photos)
    batches = {f"calibration_{number}": x for number, x in enumerate(calibration.split(1))}
    cases = [{"args": [{"npy": f"{name}.npy"}]} for name in batches]
    (out / "calibration.json").write_text(json.dumps(cases))
    return {**batches, "photos": photos, "logits": logits}


def _sentences(weights, vocabulary, out):
    minilm = runpy.run_path("tests/conformance/minilm.py", run_name="minilm")
    model = minilm["MiniLM"](load_file(weights)).eval()
    tokens = minilm["tokenize"](vocabulary.read_text(encoding="utf-8").split("\n"), SENTENCES)
    script = torch.jit.trace(model, tokens, check_trace=False)
    (out / "minilm.pt").write_bytes(make_reproducible(script.save_to_buffer()))
    return {"sentences": tokens, "embeddings": model(tokens)}


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--mobilenet", "--minilm", "--vocabulary", "--out"):
        parser.add_argument(option, type=Path, required=True)
    parser.add_argument("--scikit-image", required=True, help="its files, with spaces between")
    args = parser.parse_args()
    torch.set_num_threads(1)
    arrays = _photos(args.mobilenet, args.scikit_image, args.out)
    arrays |= _sentences(args.minilm, args.vocabulary, args.out)
    for name, array in arrays.items():
        np.save(args.out / f"{name}.npy", array.numpy())


if __name__ == "__main__":
    main()
