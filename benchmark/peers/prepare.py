"""Exports models for the peers, on the Python that has them. The argument is a JSON list of jobs.

A job has `source` (models, small or full), `arguments` for that source, `quantize` and `folder`.
For each peer and method, the folder gets a model file, and the inputs with eager PyTorch's results
as an .npz file. `prepared.json` comes last, with each peer's files, or its error.
"""

from __future__ import annotations

import json
import logging
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from benchmark.peers import models
from tests.architectures import architectures

Inputs = tuple[Tensor, ...]


class _Flat(nn.Module):  # type: ignore[misc]
    """Takes and gives only tensors, as the peers do."""

    def __init__(self, function: Any, example: Any) -> None:
        super().__init__()
        self.owner = getattr(function, "__self__", function)
        self.method = getattr(function, "__name__", "__call__")
        self.structure = pytree.tree_structure(example)

    def forward(self, *inputs: Tensor) -> Inputs:
        example = pytree.tree_unflatten(inputs, self.structure)
        results = architectures.call(getattr(self.owner, self.method), example)
        return tuple(x for x in pytree.tree_leaves(results) if isinstance(x, Tensor))


def _calls(job: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Each method with its last example, which is the one that our runtime is timed on."""
    if job["source"] == "models":
        return [models.export(*job["arguments"])]
    methods = architectures.methods(*job["arguments"], full=job["source"] == "full")
    return [(module, examples[-1]) for module, examples, _ in methods.values()]


def _executorch(module: nn.Module, inputs: Inputs, quantize: str, out: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.quantizer import xnnpack_quantizer as xnnpack
    from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower
    from executorch.exir.passes.init_mutable_pass import InitializedMutableBufferPass
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e

    program = torch.export.export(module, inputs)
    if quantize:
        settings = xnnpack.get_symmetric_quantization_config(
            is_per_channel=True, is_dynamic=quantize == "dynamic_int8"
        )
        quantizer = xnnpack.XNNPACKQuantizer().set_global(settings)
        if quantize == "dynamic_int8":
            # This step turns whole numbers into floats, which breaks the encoder's indexing.
            quantizer.transform_for_annotation = lambda model: model
        observed = prepare_pt2e(program.module(), quantizer)
        observed(*inputs)
        program = torch.export.export(convert_pt2e(observed), inputs)
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    # Without this pass, a cache would start with no values.
    config = ExecutorchBackendConfig(passes=[InitializedMutableBufferPass(["keys", "values"])])
    out.write_bytes(lowered.to_executorch(config).buffer)


def _onnxruntime(module: nn.Module, inputs: Inputs, quantize: str, out: Path) -> None:
    from onnxruntime import quantization

    names = [f"input_{number}" for number in range(len(inputs))]
    options = {"input_names": names, "external_data": False, "verbose": False}
    try:
        torch.onnx.export(module, inputs, out, **options)
    except Exception:
        torch.onnx.export(module, inputs, out, dynamo=False, **options)
    if not quantize:
        return
    quantization.quant_pre_process(out, out, skip_symbolic_shape=True)
    if quantize == "dynamic_int8":
        quantization.quantize_dynamic(out, out, per_channel=True)
        return
    feeds = iter([{name: x.numpy() for name, x in zip(names, inputs, strict=True)}])

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> Any:
            return next(feeds, None)

    # Its quickest form on x86-64. Without VNNI, weights of all 8 bits would overflow its sums.
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        out, out, Reader(), per_channel=True, activation_type=unsigned, reduce_range=True
    )


_PEERS: dict[str, tuple[str, Callable[[nn.Module, Inputs, str, Path], None]]] = {
    "executorch": ("pte", _executorch),
    "onnxruntime": ("onnx", _onnxruntime),
}


def _export(peer: str, function: Any, example: Any, quantize: str, stem: Path) -> str:
    if peer == "onnxruntime" and hasattr(function, "stateless"):
        function, example = function.stateless(*example)
    module = _Flat(function, example).eval()
    inputs = tuple(x.contiguous() for x in pytree.tree_leaves(example))
    suffix, export = _PEERS[peer]
    file = stem.with_suffix(f".{suffix}")
    arrays = {f"input_{number}": x.numpy() for number, x in enumerate(inputs)}
    arrays |= {f"result_{number}": x.numpy() for number, x in enumerate(module(*inputs))}
    np.savez(file.with_suffix(".npz"), **arrays)
    export(module, inputs, quantize, file)
    return file.name


def _prepare(job: dict[str, Any]) -> None:
    folder, calls = Path(job["folder"]), _calls(job)
    folder.mkdir(parents=True, exist_ok=True)
    prepared: dict[str, Any] = {}
    for peer in _PEERS:
        print(f"Exporting {folder.name} for {peer}", file=sys.stderr, flush=True)
        try:
            files = [
                _export(peer, *call, job["quantize"], folder / f"{peer}_{number}")
                for number, call in enumerate(calls)
            ]
            prepared[peer] = {"files": files}
        except (ImportError, OSError):
            raise  # The fault is not the model's.
        except Exception as error:
            prepared[peer] = {"error": f"it does not export: {' '.join(str(error).split())[:300]}"}
    (partial := folder / "prepared.partial").write_text(json.dumps(prepared))
    partial.replace(folder / "prepared.json")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)
    with torch.no_grad():
        for each in json.loads(sys.argv[1]):
            _prepare(each)
