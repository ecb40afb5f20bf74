"""Checks that pretrained models keep their answers in int8, on PyTorch's own lite interpreter."""

import sys
import unittest
from pathlib import Path

import numpy as np
import torch
from torch.jit.mobile import _export_operator_list, _load_for_lite_interpreter

FILES = {path.stem: path for path in map(Path, sys.argv[1:])}


def array(name):
    return torch.from_numpy(np.load(FILES[name]))


class PretrainedTest(unittest.TestCase):
    def load(self, name, parameters):
        self.assertLess(FILES[name].stat().st_size, 0.3 * 4 * parameters)
        torch.backends.quantized.engine = "qnnpack"
        return _load_for_lite_interpreter(FILES[name])

    def test_mobilenet_keeps_its_top_class(self):
        model = self.load("mobilenet_int8", parameters=3_504_872)
        want = array("logits").argmax(1).tolist()
        self.assertEqual(len(set(want)), len(want))
        self.assertEqual([int(model(photo).argmax()) for photo in array("photos").split(1)], want)
        self.assertNotRegex(" ".join(_export_operator_list(model)), "prepacked|_dynamic")
        graph = torch.jit.load(FILES["mobilenet_int8"]).graph
        self.assertEqual(len(graph.findAllNodes("aten::dequantize")), 1)

    def test_minilm_keeps_its_embeddings(self):
        model = self.load("minilm_int8", parameters=22_565_376)
        cosines = torch.cosine_similarity(model(array("sentences")), array("embeddings"))
        self.assertGreaterEqual(cosines.mean(), 0.98)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
