"""Generates methods that pass int8 images between layers and the operators around them.

Weights are small integers, and all images have the same step, so no result is rounded.
"""

CHANNELS = 5
# In each, `a` and `b` are earlier images, and `new` is the next. All have the same shape.
STEPS = [
    ["{new} = torch.ops.quantized.add({a}, {b}, 1.0, {zero})"],
    ["{new} = torch.relu({a})"],
    ["{new} = torch.max_pool2d({a}, [3, 3], [1, 1], [1, 1])"],
    ["{new} = {a}.contiguous()"],
    ["{new} = {a}[:]"],
    ["{new} = torch.quantize_per_tensor({a}.dequantize(), 1.0, {zero}, torch.quint8)"],
    ["both = [{a}, {b}]", "{new} = both[x.size(2) % 2]"],
]


def packed(p, kind, sizes, settings="", zero=0):
    values = f"{p.weight(*sizes, scale=0.5)}.round()"
    weight = f"torch.quantize_per_tensor({values}, 1.0, {zero}, torch.qint8)"
    return f"torch.ops.quantized.{kind}_prepack({weight}, {p.weight(sizes[0])}.round(){settings})"


def layer(p):
    """One in four has weights with a zero point, which no fast path takes."""
    zero, relu = p.any_of(0, 0, 0, 3), p.any_of("", "_relu")
    if p.one_in(4):
        weights = packed(p, "linear", [CHANNELS, CHANNELS], zero=zero)
        return [f"{{new}} = torch.ops.quantized.linear{relu}({{a}}, {weights}, 1.0, {{zero}})"]
    groups, size = p.any_of(1, 1, CHANNELS), p.any_of(1, 3)
    settings = f", [1, 1], {[size // 2] * 2}, [1, 1], {groups}"
    weights = packed(p, "conv2d", [CHANNELS, CHANNELS // groups, size, size], settings, zero)
    return [f"{{new}} = torch.ops.quantized.conv2d{relu}({{a}}, {weights}, 1.0, {{zero}})"]


def add_int8_graph(p):
    names = ["v0"]
    lines = [f"v0 = torch.quantize_per_tensor(x, 1.0, {p.between(100, 150)}, torch.quint8)"]
    for index in range(1, p.between(3, 8)):
        step = p.any_of(*STEPS) if p.one_in(3) else layer(p)
        values = {"a": p.any_of(*names[-2:]), "b": p.any_of(*names), "new": f"v{index}"}
        lines += [line.format(zero=p.between(90, 160), **values) for line in step]
        names.append(f"v{index}")
    results = (f"{name}.dequantize().contiguous()" for name in (names[-1], p.any_of(*names)))
    lines.append(f"return [{', '.join(results)}]")
    images = [p.tensor(batch, CHANNELS, p.between(2, 6), CHANNELS, scale=3) for batch in (1, 2, 1)]
    p.add("int8", lines, [(image.round(),) for image in images])


def add_int8_graphs(p):
    for _ in range(60):
        add_int8_graph(p)
