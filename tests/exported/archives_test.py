"""Converts the archives that write_archives.py wrote, and runs the results: FOLDER."""

import collections
import sys
import tempfile
import unittest
from pathlib import Path

import torch

from ptconvert.cases import Case
from ptconvert.convert import Options, convert_module
from ptconvert.exported.inputs import read_archive

FOLDER = Path(sys.argv[1])
OUT = Path(tempfile.mkdtemp())


def operators(module):
    return collections.Counter(node.kind() for node in module.graph.nodes())


class ArchiveTests:
    """Runs on the archives whose names end in `suffix`."""

    suffix = ""

    def read(self, name):
        return read_archive(FOLDER / f"{name}{self.suffix}", name, optimize=True)

    def converted(self, name):
        """Converts a sample, which fails unless the lite interpreter gives eager's results."""
        out = OUT / f"{name}{self.suffix}.ptl"
        if not out.exists():
            calls = torch.load(FOLDER / f"{name}.calls")
            cases = [Case(f"call {n}", "forward", a, (r,)) for n, (a, r) in enumerate(calls)]
            self.assertEqual(
                convert_module(name, self.read(name).module, out, Options(), cases), []
            )
        return out

    def assert_refuses(self, name, message, *args):
        model = torch._C._load_for_lite_interpreter(str(self.converted(name)), None)
        with self.assertRaises(torch.jit.Error) as caught:
            model.forward(args)
        self.assertIn(message, str(caught.exception))

    def test_every_sample_matches_eager_pytorch_and_has_its_example(self):
        names = [file.stem for file in sorted(FOLDER.glob("*.calls"))]
        self.assertGreater(len(names), 10)
        for name in names:
            with self.subTest(name):
                self.converted(name)
                (case,) = self.read(name).cases
                first = torch.load(FOLDER / f"{name}.calls")[0][0]
                tensors = (
                    [x for x in torch.utils._pytree.tree_leaves(args) if torch.is_tensor(x)]
                    for args in (case.args, first)
                )
                torch.testing.assert_close(*tensors)

    def test_layers_are_high_level_and_prepacked(self):
        found = operators(torch.jit.load(self.converted("convolutions")))
        self.assertEqual(found["prepacked::conv2d_clamp_run"], 2)
        self.assertEqual(found["prepacked::conv2d_transpose_clamp_run"], 1)
        for name in ("group_norm", "max_pool2d", "silu"):
            self.assertEqual(found[f"aten::{name}"], 1, name)
        self.assertFalse([name for name in found if "batch_norm" in name or "assert" in name])
        found = operators(self.read("attention").module)
        self.assertEqual(found["aten::linear"], 3)
        self.assertEqual(found["aten::layer_norm"], 1)

    def test_tensors_keep_their_paths_and_tied_ones_are_stored_once(self):
        paths = set(self.read("attention").module.state_dict())
        self.assertEqual(len(paths & {"embed.weight", "head.weight"}), 1)
        self.assertLess({"mix", "norm.bias", "qkv.weight"}, paths)

    def test_a_cache_is_written_in_place(self):
        module = self.read("cache").module
        args = torch.load(FOLDER / "cache.calls")[0][0]
        with torch.profiler.profile(record_shapes=True) as profile:
            module(*args)
        on_whole_cache = {e.name for e in profile.events() if [2, 3, 11, 4] in e.input_shapes}
        self.assertEqual(on_whole_cache - {"aten::as_strided", "aten::slice"}, {"aten::select"})
        self.assertTrue(module.keys.any())

    def test_wrong_arguments_are_named(self):
        image, gain = torch.zeros(2, 3, 5, 6), torch.zeros(2)
        exported = "but the model was exported for"
        for message, *args in (
            (f"Dimension 0 of `x` is 9, {exported} 1 to 8.", torch.zeros(9, 3, 5, 6), gain),
            (f"Dimension 0 of `x` is 0, {exported} 1 to 8.", image[:0], gain),
            (f"Dimension 3 of `x` is 5, {exported} 6.", image[..., :5], gain),
            (f"The shape of `x` is [3, 5, 6], {exported} 4 dimensions.", image[0], gain),
            (f"The shape of `gain` is [1], {exported} [2].", image, gain[:1]),
            ("`x` has the wrong dtype: the model was exported for float32.", image.double(), gain),
        ):
            with self.subTest(message):
                self.assert_refuses("everything", message, *args)
        self.assert_refuses("convolutions", "8 to 32, in steps of 4", torch.zeros(2, 3, 14, 10))
        rows, at = torch.zeros(3, 2, 4), torch.arange(3)
        self.assert_refuses("cache", "must be 2 to agree with dimension 1 of `rows`", rows, at)
        self.assert_refuses("data_dependent", "<= 4", torch.ones(6), torch.tensor(5))

    def test_an_argument_that_export_fixed_must_keep_its_value(self):
        module = self.read("nested").module
        *args, mode, _, _ = torch.load(FOLDER / "nested.calls")[0][0]
        self.assertEqual(module(*args, mode=mode)[1]["mode"], mode)
        with self.assertRaisesRegex(torch.jit.Error, "`flag` is False, but .* for True"):
            module(*args, mode=mode, flag=False)


class AsExported(ArchiveTests, unittest.TestCase):
    suffix = ".pt2"


class Decomposed(ArchiveTests, unittest.TestCase):
    suffix = ".decomposed.pt2"


if __name__ == "__main__":
    torch.set_num_threads(1)
    unittest.main(argv=sys.argv[:1])
