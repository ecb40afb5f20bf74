"""Generates methods of one layer each, with random settings, for every float fast path."""

from torch import float32, float64

ACTIVATIONS = [
    "torch.relu({})",
    "torch.sigmoid({})",
    "torch.tanh({})",
    "torch.clamp({}, -0.5, 2.0)",
    "torch.celu({}, 0.7)",
    "torch._C._nn.silu({})",
    "torch._C._nn.gelu({})",
    "torch._C._nn.gelu({}, approximate='tanh')",
    "torch._C._nn.mish({})",
    "torch._C._nn.elu({})",
    "torch._C._nn.hardswish({})",
    "torch._C._nn.hardsigmoid({})",
    "torch._C._nn.hardtanh({}, 0.0, 6.0)",
    "torch._C._nn.leaky_relu({}, 0.1)",
]
DTYPES = [
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
CLAMPS = ["{}", "{}", "torch.relu({})", "torch._C._nn.hardtanh({}, -1.0, 0.5)"]


def pair(p, least, most):
    return [p.between(least, most), p.between(least, most)]


def images(p, channels):
    """Batches that a layer takes, and then some that it may refuse."""

    def image(*leading, special=False):
        return (p.tensor(*leading, p.between(1, 14), p.between(1, 23), special=special),)

    return [
        image(p.between(1, 3), channels),
        image(2, channels + 1),
        image(1, channels, special=True),
        image(channels),
        image(0, channels),
        image(),
        (p.tensor(2, channels, 9, 11).double(),),
        (p.tensor(1, channels, p.between(7, 30), p.any_of(8, 31, 140)),),
    ]


def convolution(p):
    groups = p.any_of(1, 1, 1, 2, 3, p.between(4, 37))
    inputs, outputs = (1, 1) if groups > 3 else (p.between(1, 19), p.between(1, 35))
    kernel = p.any_of([1, 1], [3, 3], [5, 5], pair(p, 1, 4), pair(p, 1, 8))
    stride, padding, dilation = (p.any_of([n, n], pair(p, n, n + 2)) for n in (1, 0, 1))
    bias = p.any_of("None", p.weight(groups * outputs))
    scale = (inputs * kernel[0] * kernel[1]) ** -0.5
    if p.one_in(4):
        extra = [p.between(0, size - 1) for size in stride]
        weight = p.weight(groups * inputs, outputs, *kernel, scale=scale)
        settings = f"{stride}, {padding}, {extra}, {groups}, {dilation}"
        layer = f"torch.conv_transpose2d(x, {weight}, {bias}, {settings})"
    else:
        weight = p.weight(groups * outputs, inputs, *kernel, scale=scale)
        layer = f"torch.conv2d(x, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups})"
    return p.any_of(*CLAMPS).format(layer), images(p, groups * inputs)


def pooling(p):
    kernel = pair(p, 1, 5)
    padding = [p.between(0, size // 2) for size in kernel]
    settings = f"{kernel}, {pair(p, 1, 3)}, {padding}, {pair(p, 1, 2)}, {p.one_in(2)}"
    return f"torch.max_pool2d(x, {settings})", images(p, p.between(1, 21))


def resize(p):
    size = p.any_of(f"{pair(p, 1, 40)}, {{}}, None", "None, {}, [2.0, 1.7]", "None, {}, [1.0, 0.6]")
    layer = f"torch._C._nn.upsample_bilinear2d(x, {size.format(p.one_in(2))})"
    # Eager PyTorch's two kernels differ in how far they spread NaN.
    return layer, [(x.nan_to_num(0, 1, -1),) for (x,) in images(p, p.between(1, 9))]


def quantize(p):
    grid = f"{p.any_of(0.03125, 0.5)}, {p.between(0, 255)}, torch.quint8"
    calls = [(p.tensor(*any_shape(p), scale=scale),) for scale in (1, 1, 30, 1000)]
    return f"torch.quantize_per_tensor(x, {grid}).dequantize()", calls


def linear(p):
    inputs, outputs = (p.between(1, p.any_of(5, 40, 300)) for _ in range(2))
    weight = p.weight(outputs, inputs, scale=inputs**-0.5)
    layer = f"torch._C._nn.linear(x, {weight}, {p.any_of('None', p.weight(outputs))})"
    shapes = [[], [1], [p.between(2, 70)], [0], [2, 5], [2, 3, 4]]
    calls = [(p.tensor(*shape, inputs, special=p.one_in(3)),) for shape in shapes]
    calls.insert(2, (p.tensor(3, inputs + 1),))
    return p.any_of(*CLAMPS).format(layer), calls


def product(p):
    def call(*batch):
        rows, depth, columns = (p.between(0, p.any_of(4, 30, 120)) for _ in range(3))
        x = p.tensor(*batch, rows, depth, special=p.one_in(4), scale=0.3)
        return x, p.tensor(*batch, depth, columns, scale=0.3), p.tensor(*batch, rows, columns)

    factors = f"beta={p.any_of(0, 1, 0.5)}, alpha={p.any_of(1, -2)}"
    if p.one_in(2):
        return f"torch.addmm(z, x, y, {factors})", [call() for _ in range(4)]
    layer = p.any_of("torch.matmul(x, y)", "x[:, ::2] @ y", f"torch.baddbmm(z, x, y, {factors})")
    return layer, [call(p.between(1, 3)) for _ in range(4)]


def any_shape(p):
    return p.any_of([], [0, 3], [p.between(1, 70)], [3, 1100], [2, 3, p.between(1, 9), 5])


def activation(p):
    layer = p.any_of(*ACTIVATIONS, "torch.exp({})", "torch._C._nn.glu({})")
    # At an infinity, eager PyTorch's vector code and its scalar code differ for these.
    special = not any(name in layer for name in ("gelu", "mish"))
    calls = [(p.tensor(*any_shape(p), scale=s, special=special),) for s in (1, 1, 5, 60, 1e-3)]
    return layer.format(p.any_of("x", "x", "x[..., ::2]", "x[..., 1:]")), calls


def arithmetic(p):
    forms = ["x + y", "x - y", "x * y", "x / y", "x.add_(y)", "x.mul_(x)", "2.5 - x / 3"]
    layer = p.any_of(*forms, "torch.add(x, y, alpha=3)", "torch._add_relu(x, y)", "x + y.double()")
    special = "relu" not in layer  # Only the vector code of eager PyTorch keeps NaN there.

    def call():
        shape = any_shape(p)
        other = [p.any_of(size, 1) for size in shape][p.between(0, len(shape)) :]
        both = [p.tensor(*sizes, special=special and p.one_in(2)) for sizes in (shape, other)]
        return tuple(both[:: p.any_of(1, -1)])

    return layer, [call() for _ in range(6)]


def softmax(p):
    calls = [(p.tensor(*any_shape(p), scale=s, special=p.one_in(2)),) for s in (1, 1, 4, 300)]
    masked = p.any_of("x", "x.masked_fill(x < 0.3, float('-inf'))")
    return f"torch.{p.any_of('softmax', 'log_softmax')}({masked}, {p.any_of(-1, -1, 0)})", calls


def norm(p):
    groups = p.between(1, 4)
    size = groups * p.between(2, p.any_of(9, 400))
    affine = ", ".join(p.any_of("None", p.weight(size), p.weight(size)) for _ in range(2))
    if p.one_in(2):
        shapes = [[], [0], [3], [2, 5]]
        calls = [(p.tensor(*shape, size, special=p.one_in(3)) + 3,) for shape in shapes]
        return f"torch.layer_norm(x, [{size}], {affine})", calls
    calls = [(p.tensor(2, size, *shape, special=p.one_in(3)),) for shape in ([7], [3, 5], [4, 2])]
    return f"torch.group_norm(x, {groups}, {affine})", calls


def attention(p):
    def call(dtype):
        batch, heads, width = p.between(1, 2), p.between(1, 3), p.between(1, 40)
        queries, keys = p.between(1, p.any_of(3, 90)), p.between(1, p.any_of(3, 150))
        mask = p.tensor(*p.any_of([], [batch, 1], [1, heads]), p.any_of(1, queries), keys)
        tensors = p.tensor(batch, heads, queries, width), p.tensor(batch, heads, keys, width), mask
        return tuple(tensor.to(dtype) for tensor in tensors)

    options = p.any_of("", "z", "z > 0", "is_causal=True", "scale=0.4")
    layer = f"torch._C._nn.scaled_dot_product_attention(x, y, y * 2 + 1, {options})"
    return layer, [call(dtype) for dtype in (float32, float32, float32, float64)]


def recurrent(p):
    is_lstm, has_bias, both_ways, batch_first = (p.one_in(2) for _ in range(4))
    inputs, size, layers, batch = p.between(1, 20), p.between(1, 40), p.between(1, 2), 3
    gates, directions, weights = (3 + is_lstm) * size, 1 + both_ways, []
    for index in range(layers * directions):
        depth = inputs if index < directions else directions * size
        weights += [p.weight(gates, n, scale=n**-0.5) for n in (depth, size)]
        weights += [p.weight(gates) for _ in range(2 * has_bias)]

    def call(steps, features=inputs, special=False):
        shape = (batch, steps) if batch_first else (steps, batch)
        state = p.tensor(layers * directions, batch, size)
        return p.tensor(*shape, features, special=special), state

    start = "torch.lstm(x, [y, y * 2]" if is_lstm else "torch.gru(x, y"
    settings = f"{has_bias}, {layers}, 0.0, False, {both_ways}, {batch_first}"
    calls = [call(1), call(2, inputs + 1), call(7), call(5, special=True)]
    return f"{start}, [{', '.join(weights)}], {settings})", calls


def transpose(p):
    order = p.random.sample(range(4), 4)
    calls = [(p.tensor(*(p.between(1, most) for most in (3, 9, 40, 70))),) for _ in range(3)]
    return f"x.permute({order}).contiguous()", calls


def conversions(p):
    """Copies from every dtype to every other, in rows, across them, and of one element to many."""
    for source in DTYPES:
        copies = [f"y.to(torch.{dtype}, copy=True).float()" for dtype in DTYPES]
        lines = [f"y = x.to(torch.{source})", "y = y.expand(2, -1, -1, 37)[:, :, ::x.size(0)]"]
        shapes = [(1, 5, 37), (2, 4, 37), (2, 3, 1)]
        calls = [((p.tensor(*shape).relu() * 20).clamp(max=100),) for shape in shapes]
        p.add("conversion", [*lines, f"return [{', '.join(copies)}]"], calls)


# How many of each kind.
KINDS = {
    convolution: 90,
    pooling: 20,
    resize: 16,
    quantize: 6,
    linear: 20,
    product: 20,
    activation: 70,
    arithmetic: 40,
    softmax: 16,
    norm: 20,
    attention: 20,
    recurrent: 16,
    transpose: 10,
}


def add_layers(p):
    for kind, count in KINDS.items():
        for _ in range(count):
            expression, calls = kind(p)
            p.add(kind.__name__, [f"return {expression}"], calls)
    conversions(p)
