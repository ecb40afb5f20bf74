"""A real trace, of one branch of a model, opens in PyTorch's code and stands for its model."""

import sys
import unittest
from pathlib import Path

from ptmobile.catalog.index import load_index
from ptmobile.models import read_model
from ptmobile.needs import collect, traces
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import Settings, select

MODEL, TRACE, VERSION = map(Path, sys.argv[1:4])
sys.path.insert(0, str(VERSION.parent))

from torchgen.selective_build.selector import SelectiveBuilder  # noqa: E402 (needs that path)


class TraceTest(unittest.TestCase):
    def test_pytorch_reads_the_same(self):
        ours, theirs = traces.read_trace(TRACE), SelectiveBuilder.from_yaml_path(str(TRACE))
        self.assertEqual(
            {name: entry.is_root_operator for name, entry in theirs.operators.items()},
            {name: entry.is_root_operator for name, entry in ours.operators.items()},
        )
        self.assertEqual({k: set(v) for k, v in theirs.kernel_metadata.items()}, ours.kernel_dtypes)
        self.assertTrue(ours.kernel_dtypes)

    def test_it_selects_the_same_without_its_model(self):
        index, trace = load_index(), traces.read_trace(TRACE)
        model = collect.model_need(index, read_model(MODEL), "model")
        needs = [
            traces.traced_need(index, model, [trace], traces.Narrowing()),
            traces.trace_need(index, trace, "trace", traces.Narrowing()),
        ]
        beside, alone = (select(index, [need], Settings()) for need in needs)
        self.assertTrue(beside.never_ran)
        self.assertEqual(Contents.of(alone).roots, Contents.of(beside).roots)
        self.assertEqual(alone.operators, beside.operators)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
