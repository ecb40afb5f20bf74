"""Tests quantizing on small models, whose results come from eager PyTorch in float."""

import copy
import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
import torch
from small_models import Fragile, Language, Residual, WritesBetweenLayers
from torch import nn

from ptconvert.cases import Case
from ptconvert.convert import Options, convert_module
from ptconvert.exported.convert import convert_exported
from ptconvert.lite import plain_kernels
from ptconvert.quantized.quantizer import Quantization
from ptmobile.errors import InputError


class QuantizeTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "model.ptl"
        self.enterContext(torch.no_grad())
        warnings.simplefilter("ignore")
        torch.manual_seed(0)

    def convert(self, script, mode, x, **settings):
        np.save(self.folder / "x.npy", x.numpy())
        calibration = [self.folder / "x.npy"] if mode == "int8" else []
        options = Options(quantization=Quantization(mode, calibration, **settings))
        cases = [] if calibration else [Case("a case", "forward", (x,))]
        self.notes = "\n".join(convert_module("model", script, self.out, options, cases))
        return torch._C._load_for_lite_interpreter(str(self.out), None)

    def check(self, eager, mode, x, allowed=0.05, **settings):
        """Gives the operators of the scripted and of the traced model, given fewer rows too."""
        operators = []
        for is_traced in (False, True):
            model, other = copy.deepcopy(eager).eval(), copy.deepcopy(eager).eval()
            script = (
                torch.jit.trace(other, x, check_trace=False)
                if is_traced
                else torch.jit.script(other)
            )
            model.load_state_dict(other.state_dict())
            lite = self.convert(script, mode, x, **settings)
            for value in (x, x[:2]):
                with plain_kernels():
                    results = lite.forward((value,)), model(value)
                for got, want in zip(
                    *(r if type(r) is tuple else [r] for r in results), strict=True
                ):
                    self.assertEqual(got.shape, want.shape)
                    self.assertTrue(got.is_contiguous() or not want.is_contiguous())
                    self.assertLess((got - want).norm() / want.norm(), allowed)
            names = torch._C._export_operator_list(lite)
            operators.append({name.partition(".")[0] for name in names})
        return operators

    def test_tensors_stay_in_int8_from_end_to_end(self):
        for operators in self.check(Residual(), "int8", torch.randn(8, 3, 12, 16) * 3):
            wanted = {
                f"quantized::{name}" for name in ("conv2d", "linear", "add", "cat", "hardswish")
            }
            self.assertLessEqual(wanted, operators)
            graph = torch.jit.load(self.out).graph
            for kind in ("aten::quantize_per_tensor", "aten::dequantize"):
                self.assertEqual(len(graph.findAllNodes(kind)), 1, graph)
            self.assertRegex(
                self.notes, r"\Aquantized from [\d,]+ to [\d,]+ bytes, with an error of"
            )

    def test_writes_state_shared_layers_and_broadcasts(self):
        for operators in self.check(WritesBetweenLayers(), "int8", torch.randn(8, 3, 5, 6)):
            self.assertNotRegex(" ".join(operators), "prepacked|aten::conv")

    def test_tables_and_recurrent_layers_are_small_and_stored_once(self):
        model = Language()
        for operators in self.check(model, "dynamic_int8", torch.randint(2000, (3, 7))):
            self.assertLessEqual({"aten::quantized_lstm", "aten::quantized_gru"}, operators)
            self.assertNotIn("stay in float", self.notes)
            self.assertLess(
                self.out.stat().st_size, 0.34 * sum(p.nbytes for p in model.parameters())
            )

    def test_poolings_and_clamps(self):
        for step in (
            nn.MaxPool2d(1),
            nn.MaxPool2d((3, 2), (1, 2), 1),
            nn.MaxPool2d((3, 2), (2, 1), (1, 0), ceil_mode=True),
            nn.MaxPool2d((3, 2), (1, 2), 1, (2, 1)),
            nn.AvgPool2d((3, 2), (1, 2)),
            nn.AvgPool2d(3, 2, 1, count_include_pad=False),
            nn.AvgPool2d(2, divisor_override=1),
            nn.AdaptiveAvgPool2d((7, 4)),
            nn.Sequential(nn.MaxPool2d(2), nn.Hardtanh(-0.5, 0.5)),
            nn.Sequential(nn.Flatten(2), nn.ReLU()),
        ):
            with self.subTest(step):
                self.check(nn.Sequential(nn.Conv2d(3, 4, 1), step), "int8", torch.randn(3, 3, 7, 8))

    def test_attention(self):
        model = nn.TransformerEncoderLayer(16, 2, 24, batch_first=True)
        for operators in self.check(model, "dynamic_int8", torch.randn(3, 5, 16)):
            self.assertNotRegex(" ".join(operators), "prepacked|aten::linear|_transformer")

    def test_each_channel_has_its_own_scale(self):
        model, x = nn.Linear(32, 2, bias=False).eval(), torch.randn(9, 32)
        model.weight[0] *= 1e4
        got, want = self.convert(torch.jit.script(model), "dynamic_int8", x).forward((x,)), model(x)
        self.assertLess((got - want)[:, 1].norm() / want[:, 1].norm(), 0.03)

    def test_channel_that_is_only_a_bias(self):
        model = nn.Conv2d(3, 4, 1)
        model.weight[0], model.bias[0] = 0, 0.02
        model.bias.mul_(50)
        model.weight.mul_(100)
        self.check(model, "int8", torch.randn(4, 3, 5, 6) / 100)

    def test_layers_that_stay_in_float_are_named(self):
        layers = [nn.Conv2d(3, 4, 3), nn.ConvTranspose2d(4, 4, 2), nn.Linear(5, 3)]
        script, x = torch.jit.script(nn.Sequential(*layers).eval()), torch.randn(2, 3, 5, 6)
        self.convert(script, "dynamic_int8", x)
        self.assertIn('convolutions need `quantize = "int8"`: 0.', self.notes)
        self.assertIn("transposed and 3-D convolutions are not quantized: 1.", self.notes)
        self.convert(script, "int8", x[0])
        self.assertIn("their input has no batch dimension: 0.", self.notes)

    def test_too_large_an_error_names_the_layer_to_keep(self):
        model, x = Fragile().eval(), torch.randn(4, 16)
        script = torch.jit.script(model)
        with self.assertRaisesRegex(
            InputError, r"is 0.2. The layers that lose most are delicate.0 \("
        ):
            self.convert(script, "dynamic_int8", x)
        self.assertEqual(list(self.folder.glob("model.ptl*")), [])
        for operators in self.check(model, "dynamic_int8", x, keep_float=["delicate"]):
            self.assertIn("prepacked::linear_clamp_run", operators)
            self.assertIn("`keep_float` names them: delicate.0.", self.notes)
        self.convert(script, "dynamic_int8", x, max_error=2)

    def test_error_of_a_calibrated_layer(self):
        script = torch.jit.script(Residual().eval())
        with self.assertRaisesRegex(InputError, r"lose most are \w+.*\n.*`calibration`"):
            self.convert(script, "int8", torch.randn(2, 3, 8, 8), max_error=1e-6)

    def test_exported_program_keeps_the_names_of_its_layers(self):
        x = torch.randn(8, 3, 12, 16) * 3
        np.save(self.folder / "x.npy", x.numpy())
        settings = Quantization("int8", [self.folder / "x.npy"], 0.05, keep_float=["stem"])
        program = torch.export.export(Residual().eval(), (x,))
        for form in (program, program.run_decompositions()):
            torch.export.save(form, src := self.folder / "model.pt2")
            notes = convert_exported(src, "model", self.out, Options(quantization=settings))
            self.assertEqual(
                notes[:-1], ["these layers stay in float, as `keep_float` names them: stem.0."]
            )

    def test_refusals(self):
        x = torch.randn(4, 16)
        with self.assertRaisesRegex(InputError, "names delicat, .*\n.*nearest are: delicate.0"):
            self.convert(torch.jit.script(Fragile()), "dynamic_int8", x, keep_float=["delicat"])
        with self.assertRaisesRegex(InputError, "no layer to quantize; .* float32"):
            self.convert(torch.jit.script(nn.Linear(16, 2).double()), "dynamic_int8", x.double())
        with self.assertRaisesRegex(InputError, "does not run on .*x.npy"):
            self.convert(torch.jit.script(Residual()), "int8", x)


if __name__ == "__main__":
    unittest.main()
