"""Writes a sample's folder: model.pt, model.ptl, case files and arrays."""

import itertools
import json

import numpy as np
import torch

from ptconvert.archive import make_reproducible
from ptconvert.convert import convert


def write_sample(sample, folder):
    """Writes the files, and gives their names."""
    folder.mkdir(parents=True, exist_ok=True)
    written = _write_cases(sample, folder)
    source = folder / "model.pt"
    script = sample.script
    source.write_bytes(make_reproducible(script.save_to_buffer(_extra_files=sample.extra_files)))
    model = folder / "model.ptl"
    if sample.form == "prepacked":
        convert(source, model, inputs=[folder / name for name in sample.case_files])
    elif sample.form == "flatbuffer":
        model.write_bytes(script._save_to_buffer_for_lite_interpreter(_use_flatbuffer=True))
    else:
        saved = script._save_to_buffer_for_lite_interpreter(_extra_files=sample.extra_files)
        model.write_bytes(make_reproducible(saved))
    return ["model.pt", "model.ptl", *written]


def _write_cases(sample, folder):
    names = {id(tensor): name for name, tensor in sample.arrays.items()}
    numbers = itertools.count()

    def encode(value):
        if isinstance(value, torch.Tensor):
            if id(value) not in names:
                names[id(value)] = f"{next(numbers)}.npy"
            np.save(folder / names[id(value)], value.detach().contiguous().numpy())
            return {"npy": names[id(value)]}
        if isinstance(value, tuple):
            return {"tuple": [encode(item) for item in value]}
        if isinstance(value, list):
            return [encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": {key: encode(item) for key, item in value.items()}}
        return value

    for name, cases in sample.case_files.items():
        encoded = [{key: encode(value) for key, value in case.items()} for case in cases]
        text = json.dumps(encoded, indent=2, ensure_ascii=False)
        (folder / name).write_text(text + "\n", encoding="utf-8")
    return [*sample.case_files, *names.values()]
