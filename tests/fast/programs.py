"""Holds generated methods as text, and runs the same text in eager PyTorch and in TorchScript."""

import random
from pathlib import Path

import torch
from torch import nn

from ptconvert.cases import Case, write_cases
from ptconvert.prepack import prepack

SPECIAL = [float("nan"), float("inf"), -float("inf"), 0.0]


class Programs:
    def __init__(self, seed):
        self.random = random.Random(seed)
        torch.manual_seed(seed)
        self.holder = nn.Module().eval()
        self.sources, self.cases = {}, []

    def between(self, least, most):
        return self.random.randint(least, most)

    def one_in(self, count):
        return self.random.randrange(count) == 0

    def any_of(self, *choices):
        return self.random.choice(choices)

    def weight(self, *sizes, scale=1.0, shift=0.0):
        """The expression of a new stored tensor."""
        name = f"w{len(self.holder._buffers)}"
        self.holder.register_buffer(name, torch.randn(sizes) * scale + shift)
        return f"self.{name}"

    def tensor(self, *sizes, scale=1.0, special=False):
        """Noise whose dimensions lie in memory in some order."""
        order = list(range(len(sizes)))
        if len(sizes) == 4 and self.one_in(3):
            order = [0, 2, 3, 1]
        elif self.one_in(4):
            self.random.shuffle(order)
        values = torch.randn([sizes[dim] for dim in order]) * scale
        for _ in range(3 if special and values.numel() else 0):
            values.view(-1)[self.random.randrange(values.numel())] = self.any_of(*SPECIAL)
        return values.permute([order.index(dim) for dim in range(len(sizes))])

    def add(self, kind, lines, calls):
        """Adds a method of the tensors x, y and z. A call that eager refuses expects nothing."""
        name = f"{kind}_{len(self.sources)}"
        parameters = ", ".join("xyz"[: len(calls[0])])
        source = f"def {name}(self, {parameters}):\n" + "".join(f"    {x}\n" for x in lines)
        self.sources[name] = source
        scope = {"torch": torch}
        exec(source, scope)
        for args in calls:
            origin = f"{source}on {[(list(x.shape), x.stride()) for x in args]}"
            try:
                expected = (scope[name](self.holder, *(x.clone() for x in args)),)
            except (RuntimeError, IndexError):
                expected = ()
            self.cases.append(Case(origin, name, tuple(args), expected, atol=2e-5))

    def save(self, folder):
        folder = Path(folder)
        module = torch.jit.script(self.holder)
        module.define("def forward(self):\n    return 0\n" + "".join(self.sources.values()))
        module._save_for_lite_interpreter(str(folder / "plain.ptl"))
        packed = prepack("generated", module, list(self.sources))
        packed._save_for_lite_interpreter(str(folder / "prepacked.ptl"))
        write_cases(folder / "eager.cases", self.cases)
