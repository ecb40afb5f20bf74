"""Writes the models, an input and eager PyTorch's output. Run it here, with PyTorch 2.6."""

import numpy as np
import torch


class Affine(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(8))
        self.bias = torch.nn.Parameter(torch.randn(8))

    def forward(self, x):
        return x * self.weight + self.bias


def main():
    # Keeps the path of whoever runs this out of the model's debug records.
    make_context = torch._sources.make_source_context
    torch._sources.make_source_context = lambda source, _, *rest: make_context(
        source, "export.py", *rest
    )
    torch.manual_seed(0)
    model, x = Affine().eval(), torch.randn(8)
    np.save("x.npy", x.numpy())
    np.save("y.npy", model(x).detach().numpy())
    script = torch.jit.script(model)
    script.save("model.pt")
    script._save_for_lite_interpreter("model.ptl")
    program = torch.export.export(model, (x,))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds that path too.
    torch.export.save(program, "model.pt2")


if __name__ == "__main__":
    main()
