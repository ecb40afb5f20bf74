"""Prints whether ExecuTorch runs each architecture: FOLDER [NAME...].

Run it with the Python that has ExecuTorch, and with `tools` on PYTHONPATH. It exports as pt_export
does, into FOLDER/NAME, lowers each .pt2 for XNNPACK, and compares the results with eager PyTorch's.
Our converter takes the same files: python -m ptconvert FOLDER/NAME --exported-from=NAME --out=FILE
"""

import json
import sys
from pathlib import Path

import architectures
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.extension.pybindings import portable_lib

from ptconvert.exported.entry import export


def verdict(folder):
    calls = torch.load(folder / "calls.pt")
    methods = json.loads((folder / "methods.json").read_text())
    stage = "does not load"
    try:
        programs = {m: torch.export.load(folder / f"{n}.pt2") for n, m in enumerate(methods)}
        stage = "does not lower"
        lowered = to_edge_transform_and_lower(programs, partitioner=[XnnpackPartitioner()])
        data = lowered.to_executorch().buffer
        stage = "fails to run"
        model = portable_lib._load_for_executorch_from_buffer(data)
        for method in methods:
            for number, (inputs, expected) in enumerate(calls[method], 1):
                stage = f"fails on example {number}"
                results = model.run_method(method, inputs)[-len(expected) :]
                stage = f"is wrong on example {number}"
                for got, want in zip(results, expected, strict=True):
                    allowed = 1e-6 + 1e-3 * float(want.abs().max())
                    torch.testing.assert_close(got, want, rtol=0, atol=allowed)
    except Exception as error:
        return f"No: it {stage} ({' '.join(str(error).split())[:200]})"
    return "Yes"


if __name__ == "__main__":
    portable_lib._unsafe_reset_threadpool(1)
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name in sys.argv[2:] or architectures.ARCHITECTURES:
        folder = Path(sys.argv[1], name)
        export(Path(architectures.__file__), "export", [name], folder, keep_mode=False)
        print(f"| `{name}` | {verdict(folder)} |", flush=True)
