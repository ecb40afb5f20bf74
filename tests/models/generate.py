"""Generates test models: a folder for each, with the model and its cases."""

import argparse
import warnings
from pathlib import Path

import torch

from zoo import quantized, scripted, sequence, vision
from zoo.write import write_sample

MODELS = {
    make.__name__: make
    for make in (
        vision.convnet,
        vision.flatbuffer,
        vision.prepacked,
        vision.detector,
        vision.mobilenet_v2,
        vision.mobilenet_v2_bundled,
        vision.mobilenet_v2_plain,
        vision.one_linear,
        sequence.lstm,
        sequence.transformer,
        sequence.text,
        sequence.audio,
        scripted.control_flow,
        scripted.big_sum,
        scripted.branchy,
        scripted.lapack,
        scripted.fp16_linear,
        quantized.int8,
        quantized.dynamic_int8,
        quantized.mobilenet_v2_int8,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every model")
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each model")
    parser.add_argument("--seed", type=int, default=0, help="changes the weights, not the inputs")
    parser.add_argument(
        "--declared",
        action="append",
        metavar="NAME/FILE",
        help="the files that the caller keeps; fails if they are not the ones written",
    )
    args = parser.parse_args()
    if unknown := sorted(set(args.names) - set(MODELS)):
        parser.error(f"no model is named {', '.join(unknown)}; choose from {', '.join(MODELS)}")

    warnings.simplefilter("ignore", torch.jit.TracerWarning)
    warnings.filterwarnings("ignore", "TypedStorage is deprecated")  # From bundling inputs.
    warnings.filterwarnings("ignore", "must run observer")  # MobileNetV2 has unused additions.
    torch.set_num_threads(1)
    torch.backends.quantized.engine = "qnnpack"
    written = set()
    for name in args.names or MODELS:
        torch.manual_seed(args.seed)
        written |= {f"{name}/{file}" for file in write_sample(MODELS[name](), args.out / name)}
    if args.declared and (differing := sorted(written ^ set(args.declared))):
        parser.error(f"correct the table in models.bzl; it differs in: {', '.join(differing)}")


if __name__ == "__main__":
    main()
