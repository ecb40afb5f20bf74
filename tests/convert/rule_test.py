"""Checks that the attributes of pt_mobile_model reach the converter."""

import sys
import unittest
import zipfile

FROM_CASES, OPTIMIZED, ONLY_CONVERTED = sys.argv[1:]


def record(model, name="bytecode.pkl"):
    with zipfile.ZipFile(model) as archive:
        return archive.read(f"archive/{name}")


class RuleTest(unittest.TestCase):
    def test_preserved_method_is_kept(self):
        self.assertIn(b".tokenize", record(FROM_CASES))

    def test_optimizing_is_the_default(self):
        self.assertTrue(OPTIMIZED.endswith("/optimized.ptl"))
        self.assertIn(b"prepacked::conv2d_clamp_run", record(OPTIMIZED))
        self.assertNotIn(b"aten::batch_norm", record(OPTIMIZED))

    def test_only_converting(self):
        self.assertNotIn(b"prepacked::", record(ONLY_CONVERTED))
        self.assertIn(b"aten::batch_norm", record(ONLY_CONVERTED))
        self.assertEqual(record(ONLY_CONVERTED, "extra/labels.txt"), b"circle\nsquare\ntriangle\n")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
