"""Makes an operator module return its values.

Each ends in `return len(a, b, ...)`, which says nothing of `a` or `b`, and which TorchScript often
folds to a constant. Here its source is rewritten to return the list. The variables are set afresh
for each item, so that none overwrites another. Every statement seeds the random number generator,
so that every runtime draws the same numbers, even where TorchScript drops an unused draw.
"""

import ast
import copy
import inspect
import io
import linecache
import re
import sys
import textwrap
from dataclasses import dataclass
from typing import Any

import torch
from torch.jit.mobile import _load_for_lite_interpreter

from upstream import lite_bytes

_UNINITIALISED = re.compile(r"\w+\.(new_)?empty\w*\(")
# Some modules assign one result after another to `r`, and use only the last.
_ASSIGNS_RESULT = re.compile(r"^( *)r = .*$", re.MULTILINE)


@dataclass(frozen=True)
class Values:
    model: bytes
    expected: list
    eager: int  # How many tensors come from eager PyTorch.
    scripted: int  # How many other values there are.
    invalid: list[str]  # The calls that PyTorch itself rejects, which are left out.


def rewrite(models, name):
    """Tensors are eager PyTorch's where it can make them. The rest is from the interpreter."""
    setup, items = _parse(type(models.eager(name)))

    def script(chosen):
        return lite_bytes(torch.jit.script(_with_forward(models.eager(name), setup, chosen)))

    def evaluate(chosen):
        return _with_forward(models.eager(name, "qnnpack"), setup, chosen, forgiving=True)()

    errors = evaluate(items)[-len(items) :]
    invalid = [
        item
        for item, value in zip(items, errors, strict=True)
        if isinstance(value, Exception) and _throws(script([item]))
    ]
    valid = [item for item in items if item not in invalid]
    model = script(valid)
    pairs = list(zip(evaluate(valid), run_lite(model), strict=True))
    expected = [eager if _is_tensors(eager) else scripted for eager, scripted in pairs]
    from_eager = _count([eager for eager, _ in pairs if _is_tensors(eager)])
    return Values(model, expected, from_eager, _count(expected) - from_eager, invalid)


def run_lite(model, method="forward", args=()):
    """What the torch package's own lite interpreter returns."""
    torch.backends.quantized.engine = "qnnpack"
    module = _load_for_lite_interpreter(io.BytesIO(model))
    return module.run_method(method, *copy.deepcopy(args))


def _throws(model):
    try:
        run_lite(model)
    except RuntimeError:
        return True
    return False


def _is_tensors(value):
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_tensors, value))
    return isinstance(value, torch.Tensor)


def _count(value):
    return sum(map(_count, value)) if isinstance(value, list | tuple) else 1


def _parse(module_class):
    """The source of the statements before `return len(...)`, and of each of its arguments."""
    methods = ast.parse(textwrap.dedent(inspect.getsource(module_class))).body[0].body
    [(*setup, last)] = [
        m.body for m in methods if ast.unparse(m.body[-1]).startswith("return len(")
    ]
    items = last.value.args
    if len(items) == 1 and isinstance(items[0], ast.Tuple):
        items = items[0].elts
    seeded = [f"torch.manual_seed({n})\n{ast.unparse(line)}" for n, line in enumerate(setup, 1)]
    return "\n".join(seeded), [_comparable(ast.unparse(item)) for item in items]


def _comparable(item):
    if _UNINITIALISED.match(item):
        return f"{item}.size()"
    return f"str({item})" if item.endswith(".device") else item


def _with_forward(module, setup, items, forgiving=False):
    """With `forgiving`, an item that throws gives its exception as its value."""
    keeping_results = _ASSIGNS_RESULT.sub(r"\g<0>\n\1kept.append(r)", setup)
    lines = ["kept: list[Any] = []", *keeping_results.splitlines()]
    for item in items:
        lines += [*setup.splitlines(), "torch.manual_seed(0)"]
        lines += [f"kept.append({f'attempt(lambda: {item})' if forgiving else item})"]
    source = "def forward(self):\n" + "".join(f"    {line}\n" for line in [*lines, "return kept"])

    original = type(module)
    file = f"{original.__name__}_values.py"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    names = vars(sys.modules[original.__module__]) | {"Any": Any, "attempt": _attempt}
    exec(compile(source, file, "exec"), names)
    module.__class__ = type(original.__name__, (original,), {"forward": names["forward"]})
    return module


def _attempt(evaluate):
    try:
        return evaluate()
    except Exception as error:
        return error
