"""Converts small random modules, and compares each with eager PyTorch over several calls.

The caller writes to every result, as an app may. Run `differential.py FIRST_SEED COUNT`.
"""

import collections
import contextlib
import copy
import gc
import itertools
import linecache
import random
import sys
import tempfile
import warnings
from pathlib import Path

import torch
from torch import nn

from ptconvert.convert import Options, convert
from ptconvert.lite import plain_kernels
from ptmobile.cases import map_leaves

DTYPES = [torch.float32] * 9 + [torch.float64, torch.bfloat16, torch.float16, torch.int64]
TOLERANCE = {torch.bfloat16: 0.05, torch.float16: 0.01}

# In these, {y} is a new name, {a} and {b} are tensors of one shape, and {s} is state of that shape.
STEPS = [
    "{y} = {a} + {b}",
    "{y} = torch.relu({a} + {a})",
    "{y} = {a} * 2",
    "{y} = {a} * 1 + 0",
    "{y} = {a}.view_as({a})",
    "{y} = {a}.contiguous()",
    "{y} = {a}.type_as({b})",
    "{y} = F.dropout({a}, 0.5, self.training)",
    "{y} = {a}.transpose(0, -1)",
    "{y} = {a}[0]",
    "{y} = {a}[..., 1:]",
    "{y} = {a}.unsqueeze(0)",
    "{y} = {a}.flatten(1)",
    "{y} = torch.cat([{a}, {b}])",
    "{y} = torch.broadcast_tensors({a}, {b})[0]",
    "{y} = torch.einsum('...->...', {a})",
    "{y} = {a} + torch.rand({a}.shape).to({a}.dtype)",
    "{y} = {a} + torch.rand(1).to({a}.dtype)",
    "{y} = torch.ones({shape}, dtype={dtype})",
    "{y} = torch.zeros({shape}, dtype={dtype}) + 2",
    "{y} = {s}",
    "{y} = {s} * 2",
    "{y} = {a} + {s}",
    "{y} = F.dropout({s}, 0.5, False)",
    "{y} = {a}.clone()\n{y}.unsqueeze_(0)",
    "{a}.mul_(2)",
    "{a}.relu_()",
    "{a} += {b}.clone()",
    "{a}[0] = 1",
    "{a}[..., 0] = 0",
    "{a}[{a} > 0] = -1",
    "{a}.masked_fill_({b} < 0, 2)",
    "{s}.add_({a}.clone())",
    "{s}[0].mul_(2)",
]
SCRIPTED_STEPS = [
    "{y} = {a} if x.size(0) > 2 else {b}",
    "{y} = {a} if self.flag else {b}",
    "{y} = {a}\nfor _ in range(2):\n    {y}.add_(1)\n    {y} = {b}",
    "for t in [{a}, {b}]:\n    t.add_(1)",
    "items = [{a}]\nitems.append({b})\nitems[1].sub_(1)",
    "pair = ({a}, {b})\n{y} = pair[1]",
    "table = {{'k': {a}}}\ntable['k'].neg_()",
    "self.count += 1\n{y} = {a} * self.count",
    "self.sizes.append(1)\n{y} = {a} + len(self.sizes)",
    "{y} = {a} + self.last.sum().to({a}.dtype)\nself.last = {b}",
]
FOLLOWERS = [
    "{y} = F.relu({y})",
    "{y} = F.relu({y}, inplace=True)",
    "{y} = F.relu6({y})",
    "{y} = F.hardtanh({y}, -0.5, 0.5)",
    "{y} = {y}.clamp(min=0.1)",
    "{y} = {y}.clamp(0.5, 0.5)",
    "{y} = {y} * 0.5",
    "{y} = {y} / 3",
    "{y} = {y} + {v}",
    "{y} = {v} * {y}",
    "{y} = {v} - {y}",
    "{y} -= {v}",
    "{y}.mul_(0.1)",
    *["{y} = {bn}({y})"] * 5,
]


class Counter(nn.Module):
    def __init__(self, start):
        super().__init__()
        self.register_buffer("total", start)

    def forward(self, x):
        self.total.add_(1)
        return x + self.total


def shift_input(module, args: tuple[torch.Tensor]) -> tuple[torch.Tensor]:
    return (args[0] - 1,)


def negate_output(module, args: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
    return -output


class Generator:
    """Writes a module a step at a time, and keeps the steps that run."""

    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        torch.default_generator.manual_seed(seed)
        self.scripted = self.random.random() < 0.6
        self.dtype = self.random.choice(DTYPES)
        # Sizes are often equal, so that a layer can be used twice, or on the wrong axis.
        self.shape = [self.random.choice([3, 3, 4, 5]) for _ in range(self.random.randint(0, 5))]
        self.parts = nn.Module()
        self.parts.flag, self.parts.count, self.parts.sizes = self.random.random() < 0.5, 0, [1]
        self.parts.last = self.tensor([2])
        self.parts.eval()
        self.numbers = itertools.count()
        self.layers, self.states = [], []
        names = ["forward", "other"] if self.random.random() < 0.3 else ["forward"]
        self.methods = {name: self.method() for name in names}

    def tensor(self, shape):
        return (torch.randn(shape) * 2).to(self.dtype)

    def add(self, part):
        name = f"p{next(self.numbers)}"
        if isinstance(part, nn.Module):
            part = part.eval().to(self.dtype) if self.dtype.is_floating_point else part.eval()
            setattr(self.parts, name, part.requires_grad_(False))
        elif isinstance(part, torch.Tensor):
            self.parts.register_buffer(name, part)
        else:
            setattr(self.parts, name, part)
        return f"self.{name}"

    def state(self, like):
        """Gives old state, new state, or a second way to reach some."""
        old = [name for name, shape in self.states if shape == like.shape]
        if old and self.random.random() < 0.7:
            return self.random.choice(old)
        whole = self.tensor([2, *like.shape])
        names = [self.add(whole) + "[0]", self.add(whole[0])]
        if self.scripted:
            names.append(self.add([whole[1], whole[0]]) + "[1]")
        self.states += [(name, like.shape) for name in names]
        return self.random.choice(names)

    def layer(self, x):
        pick, rank = self.random.choice, x.dim()
        if self.layers and self.random.random() < 0.3:
            return pick(self.layers)
        kind = pick(["linear", "linear", "matmul", "addmm", "conv", "conv", "conv", "counter"])
        out, bias = pick([3, 3, 4]), self.random.random() < 0.7
        if kind == "counter" or not rank:
            counter = Counter(self.tensor([]))
            calls = [self.add(counter) + "({a})", self.add(counter) + "({a})"]
        elif kind in ("matmul", "addmm"):
            weight = self.add(self.tensor([x.size(-1), out]) // 2)
            self.states.append((weight, (x.size(-1), out)))
            shift = self.add(self.tensor(pick([[out], [out], [1], [1, out]])))
            calls = [
                "{a} @ " + weight if kind == "matmul" else f"torch.addmm({shift}, {{a}}, {weight})"
            ]
        else:
            layer = (
                nn.Linear(x.size(-1), out, bias) if kind == "linear" else self.conv(x, out, bias)
            )
            if self.random.random() < 0.15:
                layer.register_forward_hook(negate_output)
            name = self.add(layer)
            if self.random.random() < 0.15:
                self.states.append((f"{name}.weight", layer.weight.shape))
            calls = [name + "({a})"]
            if self.random.random() < 0.05:
                calls.append(f"{name}.weight")
        self.layers += calls
        return pick(calls)

    def conv(self, x, out, bias):
        pick = self.random.choice
        count = min(3, max(1, x.dim() - pick([2, 2, 1])))
        channels = x.size(max(0, x.dim() - count - 1))
        groups = pick([1, 1, channels])
        sizes = channels, out if groups == 1 else channels, [pick([1, 2, 3]) for _ in range(count)]
        options = {"groups": groups, "bias": bias, "dilation": pick([1, 1, 2])}
        if self.random.random() < 0.3:
            kind = getattr(nn, f"ConvTranspose{count}d")
            return kind(*sizes, pick([1, 2]), pick([0, 1]), pick([0, 1]), **options)
        padding = pick([0, 1, 1, "same", "valid"])
        stride = 1 if padding == "same" else pick([1, 2])
        return getattr(nn, f"Conv{count}d")(*sizes, stride, padding, **options)

    def follower(self, name, y):
        step = self.random.choice(FOLLOWERS)
        words = {"y": name}
        if "{v}" in step:
            axis = self.random.randint(0, y.dim())
            shape = [y.size(axis)] + [1] * (y.dim() - axis - 1) if axis < y.dim() else []
            words["v"] = self.add(self.tensor([1] * self.random.randint(0, 1) + shape))
        if "{bn}" in step and y.dim() in (2, 3, 4, 5):
            kind = getattr(nn, f"BatchNorm{max(1, y.dim() - 2)}d")
            norm = kind(y.size(1), affine=self.random.random() < 0.8)
            for tensor in (*norm.parameters(), norm.running_mean, norm.running_var):
                tensor.data.uniform_(0.5, 2)
            words["bn"] = self.add(norm)
        return step.format_map(collections.defaultdict(str, words))

    def method(self):
        pick = self.random.choice
        lines, values = [], {"x": self.tensor(self.shape)}

        def attempt(step):
            scope = {"self": self.parts, "torch": torch, "F": nn.functional, **values}
            try:
                exec(step, scope)
            except (RuntimeError, IndexError, ValueError, SyntaxError):
                return False
            lines.extend(step.splitlines())
            values.update({k: v for k, v in scope.items() if k[0] == "v" and v.numel()})
            return True

        for _ in range(self.random.randint(1, 6)):
            a, y = pick([*values, *list(values)[-1:] * 3]), f"v{next(self.numbers)}"
            if self.random.random() < 0.45:
                if attempt(f"{y} = " + self.layer(values[a]).format(a=a)) and y in values:
                    for _ in range(self.random.randint(0, 2)):
                        attempt(self.follower(y, values[y]))
                continue
            step = pick(STEPS + SCRIPTED_STEPS * self.scripted)
            b = pick([name for name, value in values.items() if value.shape == values[a].shape])
            s = self.state(values[a]) if "{s}" in step else ""
            attempt(step.format(y=y, a=a, b=b, s=s, shape=list(values[a].shape), dtype=self.dtype))
        results = [list(values)[-1], *self.random.choices(list(values), k=pick([0, 0, 1, 2]))]
        self.returns_tensor = len(results) == 1
        brackets = pick(["[]", "()"]) if self.scripted and len(results) > 1 else "()"
        return [*lines, f"return {brackets[0]}{', '.join(results)}{brackets[1]}"]

    def source(self):
        lines = [f"class Generated{self.seed}(nn.Module):"]
        for name, body in self.methods.items():
            lines += ["    @torch.jit.export"] * (name != "forward" and self.scripted)
            lines += [f"    def {name}(self, x):", *(f"        {line}" for line in body)]
        return "\n".join(lines) + "\n"

    def module(self):
        file, text = f"<generated {self.seed}>", self.source()
        linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
        scope = {"torch": torch, "nn": nn, "F": nn.functional, "__name__": __name__}
        exec(compile(text, file, "exec"), scope)
        module = scope[f"Generated{self.seed}"]()
        module.__dict__.update(self.parts.__dict__)
        if self.random.random() < 0.15:
            module.register_forward_pre_hook(shift_input)
        if len(self.methods) == 1 and self.returns_tensor and self.random.random() < 0.15:
            module.register_forward_hook(negate_output)
        return module

    def calls(self):
        names = [*self.methods, *self.random.choices(list(self.methods), k=2)]
        inputs = [self.tensor(self.shape) for _ in names]
        if self.shape and self.random.random() < 0.3:
            inputs[1] = inputs[1].transpose(0, -1).contiguous().transpose(0, -1)
        if self.dtype.is_floating_point and self.random.random() < 0.1:
            inputs[-1].view(-1)[0] = torch.nan
        return list(zip(names, inputs, strict=True))


def observe(call, calls):
    """Gives each call's result and what became of its argument."""
    seen = []
    for number, (method, x) in enumerate(copy.deepcopy(calls)):
        torch.default_generator.manual_seed(number)
        result = call(method, x)
        seen.append(map_leaves(torch.clone, (result, x)))
        map_leaves(lambda tensor: tensor.add_(1), result)
    return seen


def methods_of(module):
    return lambda method, x: (module if method == "forward" else getattr(module, method))(x)


def check(seed, folder):
    """Says what became of a seed, and raises if its converted model is wrong."""
    generator = Generator(seed)
    eager, calls = generator.module(), generator.calls()
    tolerance = TOLERANCE.get(generator.dtype, 2e-4)

    def compare(got, want):
        sizes = []
        map_leaves(
            lambda t: sizes.extend(t.double().abs().nan_to_num(0, 0).flatten().tolist()), want
        )
        atol = tolerance * max([1, *sizes]) / 10
        torch.testing.assert_close(got, want, rtol=tolerance, atol=atol, equal_nan=True)

    try:
        if generator.scripted:
            script = torch.jit.script(eager)
        else:
            examples = {method: x.clone() for method, x in calls}
            script = torch.jit.trace_module(eager, examples, check_trace=False)
        script.save(folder / "model.pt")
        want = observe(methods_of(eager), calls)
    except (RuntimeError, IndexError, ValueError):
        return "invalid"
    optimize = generator.random.random() < 0.9
    options = Options(optimize, list(generator.methods))
    out = folder / "model.ptl"
    try:
        assert convert(folder / "model.pt", out, options) == []
        lite = torch._C._load_for_lite_interpreter(str(out), None)
        compare(observe(lambda method, x: lite.run_method(method, (x,)), calls), want)
    except Exception as error:
        # Scripting or tracing can itself change what a module does, and nothing can undo that.
        with (
            contextlib.suppress(AssertionError, RuntimeError),
            torch.jit.optimized_execution(False),
        ):
            compare(observe(methods_of(torch.jit.load(folder / "model.pt")), calls), want)
            error.add_note(f"seed {seed}, {generator.scripted=}, {optimize=}\n{generator.source()}")
            return error
        return "changed by TorchScript"
    packed = any(name.startswith("prepacked") for name in torch._C._export_operator_list(lite))
    return "prepacked" if packed else "plain"


def main(first, count):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    outcomes = collections.Counter()
    with tempfile.TemporaryDirectory() as folder, torch.no_grad(), plain_kernels():
        for seed in range(first, first + count):
            gc.freeze()  # The converter collects garbage, and need not look at all of this.
            outcome = check(seed, Path(folder))
            if isinstance(outcome, Exception):
                print(repr(outcome)[:600], *outcome.__notes__, sep="\n", flush=True)
                outcome = "wrong"
            outcomes[outcome] += 1
    print(dict(outcomes))
    assert not outcomes["wrong"]
    assert outcomes["prepacked"] > count / 6, "too few modules reach the code under test"
    assert outcomes["prepacked"] + outcomes["plain"] > count * 0.85


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
