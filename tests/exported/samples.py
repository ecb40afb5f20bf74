"""Small models, one for each thing that an archive can hold. Any PyTorch from 2.6 runs this.

A sample gives a module, its calls, and its dynamic shapes. A call is a tuple of arguments, and its
last item holds the keyword arguments if it is a `Keywords`. The first call is the one exported.
"""

import collections
import dataclasses

import torch
from torch import nn
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim
from torch.nn import functional
from torch.utils import _pytree as pytree

SAMPLES = {}


class Keywords(dict):
    pass


Pair = collections.namedtuple("Pair", ["low", "high"])
pytree._register_namedtuple(Pair, serialized_type_name="samples.Pair")


@dataclasses.dataclass
class Scores:
    best: torch.Tensor
    rest: list
    absent: torch.Tensor = None


torch.export.register_dataclass(Scores, serialized_type_name="samples.Scores")


def sample(function):
    SAMPLES[function.__name__] = function
    return function


def module(forward, **members):
    """Makes a module of a function that takes `self`. A plain tensor becomes a buffer."""
    result = type("Sample", (nn.Module,), {"forward": forward})()
    for name, member in members.items():
        if type(member) is torch.Tensor:
            result.register_buffer(name, member)
        else:
            setattr(result, name, member)
    return result.eval()


def settled(norm):
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    nn.init.normal_(norm.weight)
    return norm


@sample
def everything():
    """The stored archives hold this one."""

    def forward(self, x, *, gain):
        y = self.head(self.norm(self.conv(x)).relu().mean((2, 3)))
        self.total.add_(y.sum(0))
        y = torch.cond(x.sum() > 0, lambda y: y * 2, lambda y: y - 1, (y,))
        return {"y": y * gain + torch.tensor([1.0, 2.0]), "more": (self.total.clone(), None)}

    layers = {"conv": nn.Conv2d(3, 4, 3), "norm": settled(nn.BatchNorm2d(4))}
    model = module(forward, **layers, head=nn.Linear(4, 2), total=torch.zeros(2))
    calls = [
        (sign * torch.rand(batch, 3, 5, 6), Keywords(gain=torch.randn(2)))
        for batch, sign in ((2, 1), (7, -1), (1, 1))
    ]
    return model, calls, {"x": {0: Dim("batch", min=1, max=8)}, "gain": None}


@sample
def convolutions():
    def forward(self, x):
        y = self.up(functional.max_pool2d(self.norm(self.conv(x)).relu_(), 2))
        y = self.line(self.groups(y).view(y.size(0), 4, -1))
        return functional.silu(y), functional.adaptive_avg_pool2d(x, 2)

    model = module(
        forward,
        conv=nn.Conv2d(3, 6, 3, padding=1),
        norm=settled(nn.BatchNorm2d(6)),
        up=nn.ConvTranspose2d(6, 4, 3, 2, 1, 1),
        groups=nn.GroupNorm(2, 4),
        line=nn.Conv1d(4, 5, 3, dilation=2),
    )
    last = torch.randn(3, 3, 16, 10).contiguous(memory_format=torch.channels_last)
    dims = {0: Dim("batch", max=9), 2: 4 * Dim("quarter", min=2, max=8)}
    return model, [(torch.randn(2, 3, 12, 10),), (last,)], (dims,)


@sample
def attention():
    def forward(self, ids):
        x = self.norm(self.embed(ids))
        q, k, v = self.qkv(x).view(*ids.shape, 3, 2, 4).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        y = self.drop(y.transpose(1, 2).flatten(2)) @ self.mix
        return self.head(y).softmax(-1)

    embed, head = nn.Embedding(301, 8), nn.Linear(8, 301, bias=False)
    head.weight = embed.weight
    layers = {"norm": nn.LayerNorm(8), "qkv": nn.Linear(8, 24), "drop": nn.Dropout()}
    model = module(forward, embed=embed, head=head, mix=nn.Parameter(torch.randn(8, 8)), **layers)
    calls = [(torch.randint(301, (3, length)),) for length in (5, 7)]
    return model, calls, ({1: Dim("length", max=64)},)


@sample
def cache():
    def forward(self, rows, at):
        for layer in range(2):
            self.keys[layer].index_copy_(1, at, rows * (layer + 1))
            self.values[layer, :, at] = rows - layer
            rows = rows + (self.keys[layer] * self.values[layer]).sum(1, keepdim=True)
        self.window[:, 1:3] = rows[:, 0, :2]
        self.steps += 1
        return rows + self.window.sum() + self.steps

    caches = {name: torch.zeros(2, 3, 11, 4) for name in ("keys", "values")}
    model = module(forward, **caches, window=torch.ones(3, 5), steps=torch.tensor(0))
    calls = [(torch.randn(3, len(at), 4), torch.tensor(at)) for at in ([0, 1], [2], [3, 4, 5])]
    count = Dim("count", min=1, max=8)
    return model, calls, ({1: count}, {0: count})


@sample
def old_state():
    """Each buffer's old value is read after the new one is made."""

    def forward(self, x):
        before, new = self.a.clone(), self.a + x
        seen = self.a * 2
        self.a.copy_(new)
        swap = self.b.clone()
        self.b.copy_(self.c)
        self.c.copy_(swap + x)
        self.ring[1:] = self.ring[:-1].clone()
        self.ring[0] = x
        x.mul_(2)
        return before, seen, self.b + 0, self.ring.sum(0), x + 1

    buffers = {name: torch.randn(3) for name in "abc"}
    return (
        module(forward, **buffers, ring=torch.randn(4, 3)),
        [(torch.randn(3),) for _ in "123"],
        None,
    )


@sample
def branch():
    def forward(self, x):
        y = torch.cond(x.sum() > 0, self.first, lambda x: self.second(x).cos(), (x,))
        return torch.cond(x.size(0) > 3, torch.sin, torch.neg, (y,))

    model = module(forward, first=nn.Linear(3, 2), second=nn.Linear(3, 2))
    return model, [(torch.rand(2, 3),), (-torch.rand(5, 3),)], ({0: Dim("rows", max=9)},)


@sample
def loop():
    def forward(self, turns, x):
        def test(n, x, weight):
            return n > 0

        def body(n, x, weight):
            return n - 1, functional.linear(x, weight).tanh()

        return torch.ops.higher_order.while_loop(test, body, (turns, x), (self.weight,))

    calls = [(torch.tensor(turns), torch.randn(2, 3)) for turns in (3, 0, 5)]
    return module(forward, weight=torch.randn(3, 3)), calls, None


@sample
def mapped():
    def forward(self, rows, y):
        return map_rows(lambda row, y: (row + y).cumsum(0), rows, y)

    calls = [(torch.randn(4, size), torch.randn(size)) for size in (3, 5)]
    size = Dim("size", max=9)
    return module(forward), calls, ({1: size}, {0: size})


@sample
def nested():
    def forward(self, pair, named, scores, scale, *, mode, mask=None, flag=False):
        low, high = pair.low * scale, pair.high + named["a"][1] + scores.best
        parts = [Pair(low, high), Pair(high, named["b"])]
        return Scores(named["a"][0] + scores.rest[0], parts), {"n": 3, "mode": mode, "low": low}

    def call():
        t = [torch.randn(2) for _ in range(7)]
        keywords = Keywords(mode="{} #", mask=None, flag=True)
        return Pair(*t[:2]), {"a": t[2:4], "b": t[4]}, Scores(t[5], t[6:]), 1.5, keywords

    return module(forward), [call(), call()], None


@sample
def promotion():
    def forward(self, whole, half, flags):
        size = whole.size(0)
        return (
            (whole + 1, whole * 0.5, whole / 2, whole // 2, 2 - whole, 2**whole, whole % 3),
            (half * 3.0, 1 / half, half.clamp(min=0), half + size, whole * (size // 2)),
            (flags * True, flags & True, flags + 1, flags == False, flags | flags),  # noqa: E712
            (torch.full((size,), True), torch.full_like(whole, 2), torch.arange(size) * 1.0),
            (torch.where(flags, half, 0.0), torch.where(flags, 1, 2.5), whole.sum() * 1.5),
            (flags.masked_fill(flags, False), half.masked_fill(flags, float("-inf"))),
            (torch.div(whole, 2, rounding_mode="trunc"), torch.add(whole, 3, alpha=2)),
        )

    def call(size):
        whole = torch.randint(1, 6, (size,), dtype=torch.int32)
        return whole, (torch.rand(size) + 1).half(), torch.arange(size) % 2 == 0

    return module(forward), [call(5), call(8)], ({0: Dim("size", min=4, max=16)},) * 3


@sample
def strides():
    def forward(self, x):
        y = x * 2
        y.view(-1)[::2] = 0
        pairs = torch.view_as_complex((x + 1).view(2, 3, 4, 3, 2))
        return y, x.view(2, -1), (x + 1).as_strided((3, 4), (5, 2), 1), torch.view_as_real(pairs)

    x = torch.randn(2, 3, 4, 6)
    return module(forward), [(x,), (x + 1,)], None


@sample
def data_dependent():
    def forward(self, x, count):
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 4)
        with torch.no_grad():
            first = x[0].sin()
        return x[x > 0] * 2, torch.ones(n) * first, x.topk(2).indices, x.split([2, 4])

    return module(forward), [(torch.randn(6), torch.tensor(n)) for n in (2, 4)], None


@sample
def arithmetic():
    """Sizes take part in the result."""

    def forward(self, x):
        size = x.size(1)
        larger = functional.interpolate(x[None], scale_factor=2.0, mode="linear")
        padded = functional.pad(x, (0, size // 2 + size % 3))
        return x * (size / 3), x + torch.sym_max(size, 3), larger, padded.sum(1), size * 2

    return module(forward), [(torch.randn(2, n),) for n in (5, 9)], ({1: Dim.AUTO},)


@sample
def newer_operators():
    """After 2.6, these have other arguments or decompose into other operators."""

    def forward(self, x):
        spectrum = torch.stft(x, 8, window=self.window, return_complex=True)
        return self.norm(x), torch.view_as_real(spectrum)

    model = module(forward, norm=nn.RMSNorm(20), window=torch.hann_window(8))
    return model, [(torch.randn(2, 20),)], None


if torch.__version__ >= "2.14":

    @sample
    def scanned():
        from torch._higher_order_ops.scan import scan

        def forward(self, first, rows):
            return scan(lambda total, row: (total * 0.5 + row, total - row), first, rows)

        return module(forward), [(torch.randn(3), torch.randn(4, 3))], None
