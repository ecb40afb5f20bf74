"""Exports the samples with the PyTorch that runs this: FOLDER [SAMPLE...].

For each it writes NAME.pt2, NAME.decomposed.pt2, and NAME.calls with eager PyTorch's results.
"""

import copy
import dataclasses
import sys
from pathlib import Path

import torch
from samples import SAMPLES, Keywords

from ptconvert.exported.entry import make_savable

ATEN = torch.ops.aten


def plain(value):
    """Nests a value as the converted model does."""
    if dataclasses.is_dataclass(value):
        value = {name: item for name, item in vars(value).items() if item is not None}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def split(call):
    return (call[:-1], dict(call[-1])) if isinstance(call[-1], Keywords) else (call, {})


def save(program, path):
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            node.meta.pop("stack_trace", None)  # It holds paths of this machine.
    make_savable(program)
    torch.export.save(program, path, extra_files={"note.txt": "kept"})


def write(folder, name):
    torch.manual_seed(0)
    model, calls, shapes = SAMPLES[name]()
    example = copy.deepcopy(split(calls[0]))
    program = torch.export.export(model, *example, dynamic_shapes=shapes, strict=False)
    save(program, folder / f"{name}.pt2")
    table = torch.export.default_decompositions()
    table.pop(ATEN._scaled_dot_product_flash_attention_for_cpu.default, None)
    save(program.run_decompositions(table), folder / f"{name}.decomposed.pt2")
    recorded = []
    for args, keywords in map(split, calls):
        given = plain((*args, *keywords.values()))
        with torch.no_grad():
            recorded.append((given, plain(model(*args, **keywords))))
    torch.save(recorded, folder / f"{name}.calls")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for sample in sys.argv[2:] or SAMPLES:
        write(Path(sys.argv[1]), sample)
