"""Saves the model and the batches that a Python file's `make` gives, for training."""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path

import torch

from ptconvert.archive import make_reproducible


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    for name in ("--lite", "--script", "--batches"):
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    sys.path.append(str(options.source.parent))
    model, inputs, labels = importlib.import_module(options.source.stem).make()
    # Neither frozen nor optimized: both would turn the parameters into constants.
    script = torch.jit.script(model)
    options.lite.write_bytes(make_reproducible(script._save_to_buffer_for_lite_interpreter()))
    options.script.write_bytes(make_reproducible(script.save_to_buffer()))
    torch._C._save_parameters({"inputs": inputs, "labels": labels}, str(options.batches), False)
    options.batches.write_bytes(make_reproducible(options.batches.read_bytes()))


if __name__ == "__main__":
    main()
