"""Writes the small models in fixtures/, and beside each the operators that PyTorch lists for it.

Run it with PyTorch 2.6.0 built with XNNPACK and QNNPACK, and with tools/ in PYTHONPATH. With any
other release it writes only `saved_by_<release>.*`, which show that its files are read too.
"""

import json
from pathlib import Path
from typing import NamedTuple

import torch
from torch.jit import mobile
from torch.utils.mobile_optimizer import optimize_for_mobile

from ptconvert.archive import make_reproducible

FIXTURES = Path(__file__).parent / "fixtures"
LISTED = FIXTURES / "listed_by_pytorch.json"


class Stateful(torch.nn.Module):
    """Only its `__setstate__` calls `cos`."""

    def __init__(self):
        super().__init__()
        self.scale = torch.ones(2)

    @torch.jit.export
    def __getstate__(self):
        return self.scale, self.training

    @torch.jit.export
    def __setstate__(self, state: tuple[torch.Tensor, bool]):
        self.scale = torch.cos(state[0])
        self.training = state[1]

    def forward(self, x):
        return x * self.scale


class Methods(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = Stateful()
        self.weight = torch.nn.Parameter(torch.ones(2))
        self.register_buffer("steps", torch.arange(2))

    def forward(self, x):
        return torch.add(self.inner(x), self.weight) + torch.add(x, x, alpha=2)

    @torch.jit.export
    def count(self, x):
        return torch.relu(x) + self.steps


class Pair(NamedTuple):
    first: torch.Tensor
    label: str


class Control(torch.nn.Module):
    """Uses the operators that TorchScript source spells as syntax."""

    def __init__(self):
        super().__init__()
        self.names = {"caf\u00e9": [1, 2]}

    def forward(self, x, sizes: list[int], limit: int | None = None):
        if limit is not None and bool(x.sum() > limit):
            raise ValueError("torch.not_an_operator(x) is text")
        del sizes[0]
        print(float(x[0]), int(x[1]), self.names)
        return Pair(x * sizes[0], str(sizes))


class Holder(torch.nn.Module):
    def __init__(self, *tensors):
        super().__init__()
        self.tensors = list(tensors)

    def forward(self):
        return self.tensors


class Linear(torch.nn.Linear):
    def forward(self, x):
        return torch.nn.functional.linear(x, self.weight, self.bias)


class Asks(torch.nn.Module):
    """Each method chooses dtypes, a layout or a device in its own way."""

    def __init__(self):
        super().__init__()
        self.kind = torch.bfloat16

    def literal(self, x, rare: bool):
        if rare:
            return torch.zeros([x.size(0), 3], dtype=torch.int16, device=x.device).to(torch.half)
        return x.sum(2, dtype=torch.double) + x.to(torch.uint16)

    def borrowed(self, x):
        kind = x.dtype
        return torch.ones(2, dtype=kind).to(kind) + torch.arange(3, dtype=x.dtype).sum(0)

    def computed(self, x, rare: bool):
        return x.to(torch.half if rare else torch.double).to(self.kind)

    def imaginary(self, x):
        return x * 2j

    def meta(self, x):
        return x.to("meta")

    def layout(self, x):
        return torch.zeros_like(x, layout=torch.sparse_coo)


def asking(method):
    return torch.jit.script(type("Asks", (Asks,), {"forward": getattr(Asks, method)})())


def save_asking():
    listed = save_source(asking("literal"), "asks_literal.pt")
    for method in ("literal", "borrowed", "computed", "imaginary", "meta", "layout"):
        listed |= save_both(asking(method), f"asks_{method}")
    assert mobile._backport_for_mobile(
        str(FIXTURES / "asks_literal.ptl"), str(FIXTURES / "asks_literal_v5.ptl"), 5
    )
    return listed


def save(module, name):
    """Saves zip or flatbuffer bytecode, and gives the operators that PyTorch reads back."""
    path = str(FIXTURES / name)
    module._save_for_lite_interpreter(path, _use_flatbuffer=name.endswith(".ff"))
    return {name: sorted(mobile._export_operator_list(mobile._load_for_lite_interpreter(path)))}


def save_both(module, stem):
    return save(module, f"{stem}.ptl") | save(module, f"{stem}.ff")


def save_source(module, name):
    torch.jit.save(module, FIXTURES / name)
    return {name: sorted(torch.jit.export_opnames(module))}


def save_float16():
    """Only a server's engine packs these. The scripted layer keeps its int8 branch too."""
    torch.backends.quantized.engine = "fbgemm"
    linear, lstm = (
        torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(layer), dtype=torch.float16)
        for layer in (torch.nn.Linear(2, 2), torch.nn.LSTM(2, 2))
    )
    listed = save_both(torch.jit.script(linear), "half_linear")
    listed |= save_both(torch.jit.trace(lstm, torch.ones(1, 1, 2)), "half_lstm")
    traced = FIXTURES / "half_lstm.ptl"  # The tracer records paths of its own.
    traced.write_bytes(make_reproducible(traced.read_bytes()))
    return listed


def save_pinned():
    methods, control = torch.jit.script(Methods()), torch.jit.script(Control())
    listed = save_both(methods, "methods") | save_source(methods, "methods.pt") | save_asking()
    listed |= save(control, "control.ptl") | save_source(control, "control.pt")
    for version in (4, 5, 6, 7):
        path = str(FIXTURES / f"methods_v{version}.ptl")
        assert mobile._backport_for_mobile(str(FIXTURES / "methods.ptl"), path, version)

    prepacked = optimize_for_mobile(torch.jit.script(Linear(2, 2).eval()))
    listed |= save_both(prepacked, "prepacked")
    torch.backends.quantized.engine = "qnnpack"
    dynamic = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(torch.nn.Linear(2, 2)))
    listed |= save_both(torch.jit.freeze(torch.jit.script(dynamic)), "dynamic")

    listed |= save_float16()

    scales, zero_points = torch.ones(2, dtype=torch.double), torch.zeros(2, dtype=torch.long)
    channels = torch.quantize_per_channel(torch.ones(2, 2), scales, zero_points, 0, torch.quint8)
    others = [torch.ones(1, dtype=kind) for kind in (torch.half, torch.bool, torch.bfloat16)]
    listed |= save_both(torch.jit.script(Holder(channels, *others, torch.ones(0))), "dtypes")
    number = torch.ones(1, dtype=torch.cfloat)
    listed |= save(torch.jit.script(Holder(number.conj(), number.conj().imag)), "math_bits.ptl")

    for stem, tensor in (("sparse", torch.eye(2).to_sparse()), ("meta", torch.ones(2).to("meta"))):
        torch.jit.script(Holder(tensor))._save_for_lite_interpreter(str(FIXTURES / f"{stem}.ptl"))
    weights = Linear(2, 2).state_dict()
    torch.save(weights, FIXTURES / "state_dict.pt")
    torch.save(weights, FIXTURES / "state_dict_legacy.pt", _use_new_zipfile_serialization=False)
    return listed


def hide_source_folders():
    """Keeps the paths of whoever runs this out of the models' debug records."""
    make_context = torch._sources.make_source_context
    torch._sources.make_source_context = lambda source, path, *rest: make_context(
        source, Path(path).name, *rest
    )


def main():
    hide_source_folders()
    torch.manual_seed(0)
    listed = json.loads(LISTED.read_text()) if LISTED.exists() else {}
    release = ".".join(torch.__version__.split(".")[:2])
    if release == "2.6":
        listed |= save_pinned()
    else:
        listed |= save_both(torch.jit.script(Methods()), f"saved_by_{release}")
    LISTED.write_text(json.dumps(listed, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
