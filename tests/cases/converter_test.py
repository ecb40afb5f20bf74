"""The converter's comparator on the shared examples, and its reading and writing of cases."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from examples import DIFFER, MATCH, X

from ptconvert import compare
from ptconvert.cases import Case, read_cases, write_cases
from ptmobile.errors import InputError


def difference(example):
    got = example.got
    if example.step:
        got = torch.quantize_per_tensor(got, example.step, 0, torch.qint8)
    tolerances = {key: getattr(example, key) for key in ("rtol", "atol", "max_error")}
    return compare.difference(got, example.want, **tolerances)


def misjudged():
    wrong = [f"{e.name}: {found}" for e in MATCH if (found := difference(e))]
    return wrong + [e.name for e in DIFFER if not difference(e)]


class ComparingTest(unittest.TestCase):
    def test_the_examples(self):
        self.assertEqual(misjudged(), [])

    def test_the_examples_catch_a_broken_comparator(self):
        for name, broken in (
            ("_floor", lambda sizes, _: max(sizes.tolist(), default=0)),
            ("_floor", lambda sizes, _: float(sizes.median().nan_to_num())),
            ("_floor", lambda *_: 0),
            ("_distance", lambda a, b: (a - b).abs().nan_to_num()),
            ("_step", lambda _: 0),
            ("_COARSE_RTOL", {}),
        ):
            with self.subTest(name), mock.patch.object(compare, name, broken):
                self.assertNotEqual(misjudged(), [])

    def test_each_channel_has_its_own_step(self):
        want, scales = torch.zeros(2, 3), torch.tensor([0.1, 1.0])
        got = torch.quantize_per_channel(want, scales, torch.zeros(2).long(), 0, torch.qint8)
        self.assertEqual(compare.difference(got, want + scales[:, None]), "")
        self.assertIn("off by 1", compare.difference(got, want + 1))


class FilesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_an_array_is_what_from_numpy_gives(self):
        for array in (X.numpy(), X.numpy().T, np.zeros((0, 2)), np.array(True), np.array([1j])):
            np.save(self.folder / "x.npy", array)
            [case] = read_cases([self.folder / "x.npy"])
            want = torch.from_numpy(array)
            torch.testing.assert_close(case.args[0], want, check_stride=bool(array.size))

    def test_what_a_case_cannot_hold_is_refused(self):
        quantized = torch.quantize_per_tensor(X, 0.1, 0, torch.qint8)
        for value in (object(), X.to_sparse(), quantized):
            with self.assertRaisesRegex(InputError, "mine: a case cannot hold"):
                write_cases(self.folder / "out", [Case("mine", "forward", ([value],))])
        self.assertEqual(list(self.folder.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
