"""Generates methods that pass images between convolutions in every way that could show a layout."""

from layers import ACTIVATIONS

CHANNELS = 6
# In each, `a` and `b` are earlier images, and `new` is the next. All have the same shape.
STEPS = [
    ["{new} = {a} + {b}"],
    ["{new} = {a} * torch.sigmoid({b}.mean([2, 3], keepdim=True))"],
    ["{new} = {a} * torch._C._nn.adaptive_avg_pool2d({b}, [1, 1])"],
    ["{new} = {a} - {b}[:, :1]"],
    ["{new} = torch.max_pool2d({a}, [3, 3], [1, 1], [1, 1])"],
    ["{new} = torch._C._nn.avg_pool2d({a}, [3, 3], [1, 1], [1, 1])"],
    ["{new} = torch.cat([{a}, {b}], 1)[:, 3:9]"],
    ["{new} = torch.constant_pad_nd({a}, [1, -1, 0, 0], 0.5)"],
    ["{new} = torch._C._nn.upsample_nearest2d({a}, None, [2.0, 2.0])[:, :, ::2, 1::2]"],
    ["{new} = torch.group_norm({a}, 2)"],
    ["{new} = {a}.clone()"],
    ["{new} = {a}.contiguous()"],
    ["{new} = {a}.contiguous(memory_format=torch.channels_last)"],
    ["{new} = {a}.reshape({a}.size(0), 6, {a}.size(2) * {a}.size(3)).reshape({b}.shape)"],
    ["{new} = {a}.permute(0, 2, 3, 1).softmax(-1).permute(0, 3, 1, 2)"],
    ["{new} = {a}.relu_()"],
    ["{new} = {a}.add_({b} * 0.5)"],
    ["{new} = {a}[:]", "{new}[:, 1] = 0.25"],
    ["{new} = {a} + 1", "{b}.flatten(2).mul_(0.5)"],
    ["{new} = {a} if {a}.size(3) % 2 == 0 else {b} * 2"],
    ["both = [{a}, {b}]", "both[0].mul_(-1)", "{new} = both[1]"],
    ["named = {{'a': {a}}}", "{a}.sub_(1)", "{new} = named['a']"],
    ["{new} = {a}", "for _ in range(x.size(2) % 3):", "    {new} = {conv}({new}{weights}) + {b}"],
]


def add_graph(p):
    names, lines = ["x"], []
    for index in range(p.between(3, 10)):
        groups, size = p.any_of(1, 1, 2, CHANNELS), p.any_of(1, 3)
        weight = p.weight(CHANNELS, CHANNELS // groups, size, size, scale=0.3 / size)
        weights = f", {weight}, {p.weight(CHANNELS)}, [1, 1], {[size // 2] * 2}, [1, 1], {groups}"
        if index == 0 or p.one_in(3):
            step = ["{new} = {conv}({a}{weights})"]
        elif p.one_in(4):
            finite = [name for name in ACTIVATIONS if "gelu" not in name and "mish" not in name]
            step = ["{new} = " + p.any_of(*finite).format("{a}")]
        else:
            step = p.any_of(*STEPS)
        values = {"a": p.any_of(*names[-2:]), "b": p.any_of(*names), "new": f"v{index}"}
        lines += [line.format(conv="torch.conv2d", weights=weights, **values) for line in step]
        names.append(f"v{index}")
    # The last result keeps TorchScript from dropping the layer that refuses a wrong input.
    lines.append(f"return [{names[-1]}, {p.any_of(*names)}, {p.any_of(*names)}, x[:v0.size(0)]]")

    def image(batch, special=False):
        return (p.tensor(batch, CHANNELS, p.between(2, 7), p.between(2, 9), special=special),)

    refused = (p.tensor(2, CHANNELS + 1, 3, 4),)
    p.add("graph", lines, [image(2), refused, image(1), image(0), image(3, special=True), image(2)])


def add_graphs(p):
    for _ in range(200):
        add_graph(p)
