"""Checks what pt_export made of methods.py, and how it reports mistakes: MODEL."""

import sys
import tempfile
import unittest
from pathlib import Path

import torch

from ptconvert.exported.entry import export
from ptmobile.errors import InputError

MODEL = Path(sys.argv[1])


class RuleTest(unittest.TestCase):
    def test_methods_share_state_and_weights(self):
        model = torch._C._load_for_lite_interpreter(str(MODEL), None)
        probe = torch.randn(200)
        before = model.run_method("read", (probe,))[0]
        model.run_method("add", (probe.repeat(2, 1),))
        torch.testing.assert_close(model.run_method("read", (probe,))[0], 3 * before)
        self.assertLess(MODEL.stat().st_size, 1.5 * 200 * 100 * 4)

    def test_packages_and_data_reach_the_function(self):
        files = {"note.txt": "", "data": ""}
        torch.jit.load(MODEL, _extra_files=files)
        self.assertEqual(files["note.txt"], b"xn--bcher-kva.example")
        self.assertIn(b"idna==", files["data"])

    def test_mistakes_get_one_message(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for body, message in (
            ("def build(): pass", "no function `make`"),
            ("def make():\n  import absent", "`requirements`"),
            ("def make():\n  return 1 / 0", "model.py:3: `make` failed: ZeroDivisionError"),
            ("def make(): return torch.nn.ReLU()", "it gave a ReLU"),
            ("def make(): return torch.nn.ReLU(), torch.ones(2)", "a Tensor as the arguments"),
            ("def make(): return {'step': (len, ())}", "in place of an nn.Module"),
        ):
            with self.subTest(message):
                (folder / "model.py").write_text(f"import torch\n{body}\n")
                with self.assertRaises(InputError) as caught:
                    export(folder / "model.py", "make", [], folder / "out", keep_mode=False)
                self.assertIn(message, str(caught.exception))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
