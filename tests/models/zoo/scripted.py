"""Scripted models that exercise the interpreter, or one path through ATen."""

import torch
from torch import Tensor, nn

from zoo.sample import Sample, call, forward_arrays, noise


class ControlFlow(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(4, 4) / 2)

    def forward(self, x: Tensor, steps: int, gains: list[float]) -> tuple[Tensor, list[int], bool]:
        positive = bool(x.sum() > 0)
        states: list[Tensor] = []
        for step in range(steps):
            x = torch.tanh(x @ self.weight) if positive else torch.sigmoid(x - self.weight[0])
            if step % 2 == 0:
                states.append(x * gains[step % len(gains)])
        halvings = [steps]
        while halvings[-1] > 1:
            halvings.append(halvings[-1] // 2)
        return torch.stack(states), halvings, positive


def control_flow():
    model = ControlFlow().eval()
    x = noise(2, 4).abs()
    cases = [call(model, x, 5, [1.0, 0.5, 2.0]), call(model, -x, 2, [1.5])]
    return Sample(torch.jit.script(model), {"cases.json": cases})


class BigSum(nn.Module):
    """Sums a million values, which ATen does another way when it has several threads."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.rand(1000))

    def forward(self, x: Tensor) -> Tensor:
        return (x * self.weight).repeat(1000).sum()


def big_sum():
    model = BigSum().eval()
    case = call(model, noise(1000).abs())
    return Sample(torch.jit.script(model), {"cases.json": [case]}, forward_arrays(case))


class Branchy(nn.Module):
    """Calls the same root operators on any input; what they call depends on its dtype and rank."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(5, 6))
        self.bias = nn.Parameter(torch.randn(5))

    def forward(self, x: Tensor) -> Tensor:
        # A matrix is unchanged, and takes addmm. A batch is left not contiguous, and takes matmul.
        x = x.transpose(0, -2)
        return nn.functional.linear(x, self.weight.type_as(x), self.bias.type_as(x)).sigmoid()


def branchy():
    model = Branchy().eval()
    files = {
        "traced.json": [call(model, noise(4, 6))],
        "untraced_dtype.json": [call(model, noise(4, 6).double())],
        "untraced_path.json": [call(model, noise(3, 4, 6))],
    }
    every_case = [case for cases in files.values() for case in cases]
    return Sample(torch.jit.script(model), {"cases.json": every_case, **files})


class Inverse(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.linalg.inv(x)


def lapack():
    model = Inverse().eval()
    case = call(model, noise(3, 3) + 4 * torch.eye(3))
    return Sample(torch.jit.script(model), {"cases.json": [case]})


class HalfLinear(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 4))

    def forward(self, x: Tensor) -> Tensor:
        packed = torch.ops.quantized.linear_prepack_fp16(self.weight, None)
        return torch.ops.quantized.linear_dynamic_fp16(x, packed)


def fp16_linear():
    # QNNPACK refuses this model in eager PyTorch too, so the case expects nothing.
    return Sample(torch.jit.script(HalfLinear().eval()), {"cases.json": [{"args": [noise(2, 4)]}]})
