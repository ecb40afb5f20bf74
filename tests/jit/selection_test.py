"""Holds the reading of torch.jit.save files to what PyTorch's own compiler makes of them."""

import io
import itertools
import re
import sys
import tempfile
import unittest
import warnings
from pathlib import Path

import torch
import torchvision  # noqa: F401 (it registers the detector's operators)

from ptmobile.catalog.index import JIT, load_index
from ptmobile.models import read_model
from ptmobile.needs import collect
from ptmobile.selection.select import Settings, select

INDEX = load_index()
KNOWN = INDEX.extended([JIT]).operators

# The calls that fit two overloads of these leave out all in which the two differ.
SAME_EITHER_WAY = re.compile(r"aten::(all|any|linalg_pinv|range|_?upsample_\w+)")

SYNTAX = """
def forward(self, x: Tensor, n: int, words: List[str], table: Dict[str, float],
            y: Optional[Tensor]):
    a = (1 - x) + (2.5 / x) * (3 < x) - x // 2 + x.T.shape[0] + x.ndim + x.mT
    total = -float("inf") + abs(-n) + abs(n * (1.0 - 2.0j))
    for i, word in enumerate(sorted(words)):
        if word in "abc" or word in table:
            continue
        if len(word) > n:
            break
        total += table[word] ** i
    while n > 0 and n % 3 != 1:
        n -= 2
    assert y is not None, "no y for {}".format(n)
    del table["a"]
    rows: List[List[float]] = x.tolist()
    left, right = x.chunk(2, 0)
    future = torch.jit.fork(torch.rsub, left, right)
    return a[1:, ::2], torch.jit.wait(future), rows[-1][:2], str(total), x.narrow(0, y, 1)
"""


def nodes(block):
    for node in block.nodes():
        yield node
        for inner in [node.g("Subgraph")] if node.hasAttribute("Subgraph") else node.blocks():
            yield from nodes(inner)


def compiled_operators(path):
    """The overloads in every method, after the compiler has read the file."""
    loaded = torch.jit.load(path)
    for module in loaded.modules():
        for name in module._c._method_names():
            for node in nodes(module._c._get_method(name).inlined_graph):
                if (operator := node.schema().partition("(")[0]) in KNOWN:
                    yield operator


def one_value_fits(*arguments):
    def kinds(argument):
        text = str(argument.type)
        if optional := re.fullmatch(r"Optional\[(.*)\]", text):
            text = optional[1]
        found = {"int", "float", "complex"} if text == "number" else {text}
        found |= {text[5:-1]} if argument.N else set()  # int[2] takes an int
        return found | ({None} if optional else set())

    generic = any(re.search(r"\b(t|tVal|Any)\b", str(argument.type)) for argument in arguments)
    lists = {str(argument.type).startswith("List") for argument in arguments}
    return bool(set.intersection(*map(kinds, arguments))) or (generic and len(lists) == 1)


def one_call_fits(*schemas):
    """Whether some call, as saved source spells it, fits both overloads with no conversion."""
    positional = [[a for a in s.arguments if not a.kwarg_only] for s in schemas]
    named = [{a.name: a for a in s.arguments if a.kwarg_only} for s in schemas]
    count = max(sum(not a.has_default_value() for a in arguments) for arguments in positional)
    required = {n for arguments in named for n, a in arguments.items() if not a.has_default_value()}
    return (
        count <= min(map(len, positional))
        and all(one_value_fits(*pair) for pair in list(zip(*positional, strict=False))[:count])
        and all(name in arguments for name in required for arguments in named)
    )


class SelectionTest(unittest.TestCase):
    def check(self, path):
        need = collect.model_need(INDEX, read_model(path), path.name)
        compiled = set(compiled_operators(path))
        self.assertEqual(compiled - set(select(INDEX, [need], Settings()).names("root")), set())
        return compiled

    def test_every_overload_that_a_model_compiles_to_is_a_root(self):
        seen = set()
        for path in map(Path, sys.argv[1:]):
            with self.subTest(str(path)):
                seen |= self.check(path)
        self.assertGreater(len(seen), 80)

    def test_so_is_what_syntax_and_builtin_functions_turn_into(self):
        module = torch.jit.script(torch.nn.Module())
        module._c._define(module._concrete_type, SYNTAX, lambda name: globals().get(name))
        with tempfile.NamedTemporaryFile() as file:
            torch.jit.save(module, buffer := io.BytesIO())
            Path(file.name).write_bytes(buffer.getvalue())
            compiled = self.check(Path(file.name))
        self.assertLessEqual({"aten::reciprocal", "aten::wait", "prim::tolist"}, compiled)

    def test_overloads_that_one_call_can_fit_are_tried_in_the_desktops_order(self):
        rivals = 0
        for name, schemas in INDEX.script.schemas.items():
            theirs = [s.overload_name for s in torch._C._jit_get_schemas_for_operator(name)]
            for first, second in itertools.combinations(map(torch._C.parse_schema, schemas), 2):
                if one_call_fits(first, second) and not SAME_EITHER_WAY.fullmatch(name):
                    rivals += 1
                    with self.subTest(f"{first} before {second}"):
                        places = [theirs.index(s.overload_name) for s in (first, second)]
                        self.assertLess(*places)
        self.assertGreater(rivals, 100)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.backends.quantized.engine = "qnnpack"
    unittest.main(argv=sys.argv[:1])
