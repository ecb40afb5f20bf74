"""Writes fixtures/old/: small models as an old PyTorch saves them, and what it computes for them.

The files there come from conda-forge's pytorch 1.9.0 and 1.13.1, on Python 3.9.
"""

import json
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.jit import mobile
from torch.utils.mobile_optimizer import optimize_for_mobile

FOLDER = Path(__file__).parent / "fixtures/old"
LISTED = FOLDER / "listed_by_pytorch.json"
RELEASE = tuple(map(int, torch.__version__.split(".")[:2]))
# The one input of every model.
X = torch.arange(72.0).sin().reshape(1, 2, 6, 6)


class Scripted(nn.Module):
    """`linspace` and `gelu` have since gained arguments, so PyTorch 2.6 may upgrade them."""

    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(6, 6)

    def forward(self, x):
        x = nn.functional.gelu(self.linear(x))
        for step in range(2):
            x = x / (step + 2) + torch.linspace(0, 1, 6)
        return x


class ConvNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.quant = torch.quantization.QuantStub()
        self.conv = nn.Conv2d(2, 3, 3)
        self.linear = nn.Linear(48, 4)
        self.dequant = torch.quantization.DeQuantStub()

    def forward(self, x):
        return self.dequant(self.linear(self.conv(self.quant(x)).relu().flatten(1)))


def quantized(model):
    torch.backends.quantized.engine = "qnnpack"
    model.qconfig = torch.quantization.get_default_qconfig("qnnpack")
    observed = torch.quantization.prepare(model)
    observed(X)
    return torch.quantization.convert(observed)


def save(kind, eager, script):
    """Gives the operators that this release lists for the model."""
    stem = f"{kind}_{RELEASE[0]}_{RELEASE[1]}"
    np.save(FOLDER / f"{stem}.npy", eager(X).detach().numpy())
    path = FOLDER / f"{stem}.ptl"
    script._save_for_lite_interpreter(str(path))
    operators = sorted(mobile._export_operator_list(mobile._load_for_lite_interpreter(str(path))))
    names = [path.name]
    if RELEASE >= (1, 12):
        names.append(f"{stem}.ff")
        torch.jit.save_jit_module_to_flatbuffer(script, str(FOLDER / names[-1]))
    return dict.fromkeys(names, operators)


def hide_source_folders():
    """Keeps the paths of whoever runs this out of the models' debug records."""
    context = getattr(torch, "_sources", torch.jit.frontend).SourceContext
    init = context.__init__
    context.__init__ = lambda self, source, path, *rest: init(
        self, source, path and Path(path).name, *rest
    )


def main():
    hide_source_folders()
    torch.manual_seed(0)
    FOLDER.mkdir(exist_ok=True)
    np.save(FOLDER / "x.npy", X.numpy())
    listed = json.loads(LISTED.read_text()) if LISTED.exists() else {}
    scripted, convnet = Scripted().eval(), ConvNet().eval()
    listed |= save("scripted", scripted, torch.jit.script(scripted))
    listed |= save("prepacked", convnet, optimize_for_mobile(torch.jit.script(convnet)))
    int8 = quantized(convnet)
    listed |= save("int8", int8, torch.jit.freeze(torch.jit.script(int8)))
    LISTED.write_text(json.dumps(listed, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
