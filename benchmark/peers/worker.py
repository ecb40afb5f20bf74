"""Runs a peer for the race: PEER THREADS MAX_ERROR FILE...

tools/dev/benchmark/peers/race.py describes what a worker reads and prints. One call runs each file.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

_WARM_UP_CALLS = 3

Call = Callable[[], Any]
Loader = Callable[[Path, dict[str, Any]], Call]


def _executorch(threads: int) -> Loader:
    import torch
    from executorch.extension.pybindings import portable_lib
    from executorch.kernels import quantized  # noqa: F401 (It registers the int8 operators.)

    torch.set_num_threads(threads)
    portable_lib._unsafe_reset_threadpool(threads)

    def load(file: Path, inputs: dict[str, Any]) -> Call:
        model = portable_lib._load_for_executorch(str(file))
        tensors = [torch.from_numpy(array) for array in inputs.values()]
        return functools.partial(model.run_method, "forward", tensors, clone_outputs=False)

    return load


def _onnxruntime(threads: int) -> Loader:
    import onnxruntime

    def load(file: Path, inputs: dict[str, Any]) -> Call:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        used = {given.name: inputs[given.name] for given in session.get_inputs()}
        return functools.partial(session.run, None, used)

    return load


def _arrays(file: Path, kind: str) -> dict[str, Any]:
    with np.load(file.with_suffix(".npz")) as stored:
        return {name: stored[name] for name in stored if name.startswith(kind)}


def _status_kb(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _check(call: Call, file: Path, max_error: float) -> None:
    expected = list(_arrays(file, "result").values())
    # ExecuTorch puts the buffers that a call changes before its results.
    for got, want in zip(call()[-len(expected) :], expected, strict=True):
        got = np.asarray(got, dtype=np.float64)
        if got.shape != want.shape:
            raise ValueError(f"a result has the shape {got.shape}, not {want.shape}")
        if not (error := np.linalg.norm(got - want) / np.linalg.norm(want)) <= max_error:
            raise ValueError(f"a result differs from eager PyTorch's by {error:.2g} of its norm")


def main(peer: str, threads: str, max_error: str, *names: str) -> None:
    load = {"executorch": _executorch, "onnxruntime": _onnxruntime}[peer](int(threads))
    inputs = {Path(name): _arrays(Path(name), "input") for name in names}
    # Memory that the imports have freed would otherwise hold the model without being counted.
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before = _status_kb("VmRSS")
    try:
        calls = [load(file, arrays) for file, arrays in inputs.items()]
        for call in calls * _WARM_UP_CALLS:
            call()
        added = _status_kb("VmHWM") - before
        for call, file in zip(calls, inputs, strict=True):
            _check(call, file, float(max_error))
    except Exception as error:
        print(json.dumps({"error": " ".join(str(error).split())[:300]}), flush=True)
        return
    print(json.dumps({"added_kb": added}), flush=True)

    for line in sys.stdin:
        wall, cpu = time.perf_counter(), time.process_time()
        for call in calls * int(line):
            call()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(json.dumps({"wall_ms": wall * 1000, "cpu_ms": cpu * 1000}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
