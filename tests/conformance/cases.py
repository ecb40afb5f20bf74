"""Writes case files whose arrays share one folder, since their number is not known beforehand."""

import json
import math

import numpy as np
import torch


class CaseWriter:
    def __init__(self, folder, arrays):
        """`arrays` is the name of the arrays' folder, inside `folder`."""
        self._folder = folder
        self._arrays = arrays
        self._count = 0
        (folder / arrays).mkdir(parents=True, exist_ok=True)

    def write(self, name, cases):
        encoded = [{key: self._encode(value) for key, value in case.items()} for case in cases]
        (self._folder / f"{name}.json").write_text(json.dumps(encoded, indent=1) + "\n")

    def _encode(self, value):
        if isinstance(value, float) and not math.isfinite(value):
            value = torch.tensor(value, dtype=torch.double)
        if isinstance(value, torch.Tensor):
            self._count += 1
            path = f"{self._arrays}/{self._count}.npy"
            np.save(self._folder / path, _array(value))
            return {"npy": path}
        if isinstance(value, list | tuple):
            return [self._encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": [[key, self._encode(item)] for key, item in value.items()]}
        return value


def _array(tensor):
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.float()
    return tensor.contiguous().numpy(force=True)
