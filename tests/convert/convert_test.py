"""Tests the converter through its command line, in one process, since importing torch is slow."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import unittest
import warnings
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.jit.mobile import _export_operator_list, _load_for_lite_interpreter
from torch.utils.bundled_inputs import bundle_randn
from torch.utils.mobile_optimizer import optimize_for_mobile

from ptconvert.__main__ import main
from ptconvert.cases import Case
from ptconvert.compare import difference
from ptconvert.verify import run_source, verify
from ptmobile.errors import EXIT_BAD_INPUT, InputError

sys.path.append(str(Path(__file__).parent.parent / "models"))
from zoo import quantized, vision
from zoo.sample import images, noise, scripted_with_inputs, settle_batch_norm, traced

CONV = "prepacked::conv2d_clamp_run"
CONV_TRANSPOSE = "prepacked::conv2d_transpose_clamp_run"
LINEAR = "prepacked::linear_clamp_run"
# A scripted batch norm refuses input of another rank, and so does the layer that it is folded into.
RANK_CHECK = {"aten::dim", "aten::ne.int", "aten::format", "prim::RaiseException"}


class Methods(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 3)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x)

    @torch.jit.export
    def positive(self, x: Tensor) -> Tensor:
        return self.linear(x).relu()

    @torch.jit.export
    def describe(self, gain: float, names: list[str], pair: tuple[int, bool], by: dict[str, int]):
        return gain * 2, len(names), {"sum": pair[0] + by["é"]}


class NoForward(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 3)

    @torch.jit.export
    def encode(self, x: Tensor) -> Tensor:
        return self.linear(x)


class Clamps(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(3))

    def forward(self, x: Tensor) -> Tensor:
        fused = nn.functional.relu6(self.layers[0](x)) + self.layers[1](x).clamp(max=0.25)
        read_twice = self.layers[2](x)
        return fused + read_twice + read_twice.relu()


class Unrepeatable(nn.Module):
    """Has state, draws random numbers, and writes to its argument."""

    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x: Tensor) -> Tensor:
        self.total.add_(x.mul_(2))
        return self.total + torch.rand(4)


class WeightFromInput(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x, x)


class Forks(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.jit.wait(torch.jit.fork(torch.neg, x))


def batch_norm_network():
    """Gives layers of one shape, which is what PyTorch's own folding confuses once traced."""
    blocks = [
        nn.Sequential(nn.Conv2d(3, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU6(inplace=True))
        for _ in range(3)
    ]
    return settle_batch_norm(nn.Sequential(*blocks), images(4, 12, stream=9))


class ConverterTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.src = self.folder / "model.pt"
        self.out = self.folder / "model.ptl"
        warnings.simplefilter("ignore", UserWarning)  # PyTorch's advice on the models made here.
        warnings.simplefilter("ignore", torch.jit.TracerWarning)
        torch.backends.quantized.engine = "qnnpack"
        torch.manual_seed(0)

    def run_main(self, *options):
        with contextlib.redirect_stderr(io.StringIO()) as messages:
            code = main([str(self.src), "--out", str(self.out), *options])
        return code, messages.getvalue()

    def convert(self, script, *options, extra_files=None):
        script.save(self.src, _extra_files=extra_files or {})
        code, self.messages = self.run_main(*options)
        self.assertEqual(code, 0, self.messages)
        self.assertNotIn("without optimizing", self.messages)
        return _load_for_lite_interpreter(self.out)

    def assert_refused(self, options, *phrases):
        code, message = self.run_main(*options)
        self.assertEqual(code, EXIT_BAD_INPUT, message)
        self.assertRegex(message, r"\Aerror: .+\n  Fix: .+\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, message)
        self.assertEqual(list(self.folder.glob("model.ptl*")), [])

    def assert_matches(self, got, want):
        torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-5)

    def npy(self, tensor, name="x.npy"):
        np.save(self.folder / name, tensor.numpy())
        return f"--input={self.folder / name}"

    def cases(self, content):
        path = self.folder / "cases.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return f"--input={path}"


class PrepackingTest(ConverterTest):
    def test_traced_batch_norm_matches_eager(self):
        eager, x = batch_norm_network(), images(1, 12)
        lite = self.convert(traced(eager, x), self.npy(x))
        self.assert_matches(lite(x), eager(x))
        self.assertEqual(_export_operator_list(lite), {CONV})

    def test_every_layer_is_packed_at_load_with_its_clamp(self):
        parts = settle_batch_norm(vision.Upsampler(), images(4, 8, stream=9))
        eager, x = nn.Sequential(parts.features, nn.Flatten(), parts.head).eval(), images(1, 8) * 9
        for script in (torch.jit.script(eager), traced(eager, x)):
            lite = self.convert(script)
            self.assert_matches(lite(x), eager(x))
            self.assertEqual(
                _export_operator_list(lite) - RANK_CHECK,
                {CONV, CONV_TRANSPOSE, LINEAR, "aten::flatten.using_ints"},
            )

    def test_clamp_is_fused_only_if_nothing_else_reads_the_layer(self):
        eager, x = Clamps().eval(), noise(8, 4) * 20
        lite = self.convert(torch.jit.script(eager))
        self.assert_matches((lite(x), lite(-x)), (eager(x), eager(-x)))
        operators = _export_operator_list(lite)
        self.assertIn("aten::relu", operators)
        self.assertFalse({"aten::relu6", "aten::clamp"} & operators)

    def test_other_convolutions_match_eager(self):
        models = (
            (nn.Sequential(nn.Conv1d(3, 4, 3), nn.BatchNorm1d(4), nn.ReLU()), noise(2, 3, 9)),
            (nn.Conv2d(3, 4, 3, padding="same"), images(1, 8)),
            (nn.Conv2d(3, 4, 3, padding=1, padding_mode="reflect"), images(1, 8)),
            (nn.Conv2d(3, 4, (2, 4), padding="same", dilation=(1, 2)), images(1, 8)),
            (nn.Conv2d(3, 4, 3, padding="valid"), images(1, 8)),
            (nn.Conv1d(3, 4, 4, padding="same"), noise(2, 3, 9)),
            (nn.Sequential(nn.ConvTranspose2d(3, 6, 3, 2, 1, 1, groups=3)), images(1, 8)),
        )
        for eager, x in models:
            for script in (torch.jit.script(eager.eval()), traced(eager, x)):
                with self.subTest(eager):
                    lite = self.convert(script, self.npy(x))
                    self.assert_matches(lite(x), eager(x))
                    self.assertTrue({CONV, CONV_TRANSPOSE} & _export_operator_list(lite))

    def test_without_optimizing_everything_stays(self):
        lite = self.convert(torch.jit.script(Methods().train()), "--no-optimize")
        self.assertLessEqual({"aten::linear", "aten::relu"}, _export_operator_list(lite))
        self.assertTrue(lite.find_method("describe"))
        self.assertEqual(self.messages, "")
        self.assertTrue(torch.jit.load(self.out).training)

    def test_quantized_and_torchvision_models_match_eager(self):
        for sample in (quantized.int8(), quantized.dynamic_int8(), vision.detector()):
            lite = self.convert(sample.script)
            for case in sample.case_files["cases.json"]:
                self.assert_matches(lite(*case["args"]), case["expected"])

    def test_frozen_and_optimized_sources_convert(self):
        eager, x = Methods().eval(), noise(2, 4)
        for prepare in (torch.jit.freeze, optimize_for_mobile):
            self.assert_matches(self.convert(prepare(traced(eager, x)))(x), eager(x))

    def test_training_mode_is_left(self):
        eager, x = nn.Sequential(batch_norm_network(), nn.Dropout()), images(1, 12)
        lite = self.convert(torch.jit.script(eager.train()), self.npy(x))
        self.assert_matches(lite(x), eager.eval()(x))
        self.assertIn("saved in training mode", self.messages)

    def test_trace_made_in_training_mode_is_refused(self):
        for eager in (batch_norm_network(), nn.Dropout()):
            traced(eager.train(), images(2, 12)).save(self.src)
            self.assert_refused([], "traced in training mode", "model.eval()")

    def test_layers_that_xnnpack_cannot_take_stay_on_aten(self):
        models = (
            (nn.Sequential(nn.Linear(4, 3), nn.ReLU()).double(), noise(2, 4).double()),
            (nn.Conv2d(3, 4, 3, padding="same").double(), images(1, 8).double()),
            (nn.Conv3d(3, 4, 3, padding="same"), noise(1, 3, 4, 4, 4)),
            (WeightFromInput(), noise(2, 4)),
        )
        for eager, x in models:
            for script in (torch.jit.script(eager.eval()), traced(eager, x)):
                with self.subTest(eager):
                    lite = self.convert(script)
                    self.assert_matches(lite(x), eager(x))
                    self.assertNotIn("prepacked::", " ".join(_export_operator_list(lite)))

    def test_code_that_the_lite_interpreter_lacks_is_refused(self):
        torch.jit.script(Forks().eval()).save(self.src)
        self.assert_refused(["--no-optimize"], "lite interpreter")

    def test_same_bytes_in_another_process_and_no_path(self):
        sample = vision.prepacked()
        self.convert(sample.script, extra_files=sample.extra_files)
        again = self.folder / "again.ptl"
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "7"}
        command = [sys.executable, "-m", "ptconvert", self.src, "--out", again]
        subprocess.run(command, env=environment, check=True)
        self.assertEqual(again.read_bytes(), self.out.read_bytes())

        def holds_path(path):
            with zipfile.ZipFile(path) as archive:
                return any(b"/torch/nn/" in archive.read(name) for name in archive.namelist())

        self.assertTrue(holds_path(self.src))
        self.assertFalse(holds_path(self.out))

    def test_records_are_aligned(self):
        self.convert(torch.jit.script(Methods().eval()), extra_files={"é.txt": "a"})
        reader = torch._C.PyTorchFileReader(str(self.out))
        offsets = {reader.get_record_offset(name) % 64 for name in reader.get_all_records()}
        self.assertEqual(offsets, {0})


class KeepingTest(ConverterTest):
    def test_methods_are_preserved_or_reported(self):
        eager, x = Methods().eval(), noise(2, 4)
        lite = self.convert(torch.jit.script(eager), "--preserve=positive")
        self.assert_matches(lite.run_method("positive", x), eager.positive(x))
        self.assert_matches(lite(x), eager(x))
        self.assertEqual(_export_operator_list(lite), {LINEAR})
        self.assertFalse(lite.find_method("describe"))
        self.assertIn("dropped these methods: describe.", self.messages)

    def test_unknown_method_is_refused(self):
        torch.jit.script(Methods().eval()).save(self.src)
        self.assert_refused(["--preserve=postive"], "postive", "describe, forward, positive")

    def test_model_without_forward(self):
        eager, x = NoForward().eval(), noise(2, 4)
        torch.jit.script(eager).save(self.src)
        self.assert_refused([], "no `forward`", "encode")
        lite = self.convert(torch.jit.script(eager), "--preserve=encode")
        self.assert_matches(lite.run_method("encode", x), eager.encode(x))

    def test_extra_files(self):
        files = {"labels.txt": "café\n".encode(), "tables/bytes.bin": bytes(range(256))}
        for options in ([], ["--no-optimize"]):
            self.convert(torch.jit.script(Methods().eval()), *options, extra_files=files)
            found = dict.fromkeys(files, "")
            torch.jit.load(self.out, _extra_files=found)
            self.assertEqual(found, files)

    def test_bundled_inputs_and_their_methods(self):
        x = noise(2, 4)
        calls = {"forward": [(x,), (bundle_randn(50, 4),)], "positive": [(x,)]}
        lite = self.convert(scripted_with_inputs(Methods().eval(), **calls))
        self.assertEqual(lite.run_method("get_num_bundled_inputs"), 2)
        self.assert_matches(lite.run_method("get_all_bundled_inputs")[0], (x,))
        self.assert_matches(lite.run_method("get_all_bundled_inputs_for_positive"), [(x,)])
        self.assertTrue(lite.find_method("positive"))
        self.assertIn("dropped these methods: describe.", self.messages)


class ComparingTest(ConverterTest):
    def test_mismatch_fails(self):
        x = images(1, 12)
        traced(batch_norm_network(), x).save(self.src)
        self.npy(x)
        exact = self.cases({"args": [{"npy": "x.npy"}], "rtol": 0, "atol": 0})  # Folding rounds.
        self.assert_refused([exact], "converting changes its output on case 1", "is off by")

    def test_the_fault_in_pytorchs_optimizer_would_be_caught(self):
        x = images(1, 12)
        script = traced(batch_norm_network(), x)
        references = run_source("model.pt", script, [Case("x.npy", "forward", (x,))])
        optimize_for_mobile(script)._save_for_lite_interpreter(str(self.out))
        with self.assertRaisesRegex(InputError, "converting changes its output"):
            verify("model.pt", self.out, references)

    def test_wrong_expected_value_fails(self):
        torch.jit.script(Methods().eval()).save(self.src)
        files = [self.npy(noise(2, 4)), self.npy(noise(2, 3), "y.npy")]
        case = self.cases({"args": [{"npy": "x.npy"}], "expected": {"npy": "y.npy"}})
        self.assert_refused([case, *files], "does not give what case 1")

    def test_bundled_inputs_are_the_default(self):
        script = scripted_with_inputs(Methods().eval(), forward=[(noise(5),)])
        script.save(self.src)
        self.assert_refused([], "does not run on bundled input 1 of forward")
        self.convert(script, self.npy(noise(4)))

    def test_every_kind_of_value(self):
        rest = [{"tuple": [1, True]}, {"dict": {"é": 2}}]
        for gain, names in ((1.5, ["a"]), (2, [])):
            expected = {"tuple": [gain * 2, len(names), {"dict": {"sum": 3}}]}
            case = {"method": "describe", "args": [gain, names, *rest], "expected": expected}
            self.convert(
                torch.jit.script(Methods().eval()), "--preserve=describe", self.cases(case)
            )

    def test_state_and_randomness_are_no_mismatch(self):
        self.npy(noise(4))
        lite = self.convert(
            torch.jit.script(Unrepeatable().eval()), self.cases([{"args": [{"npy": "x.npy"}]}] * 2)
        )
        self.assertTrue((lite(torch.zeros(4)) - 0.5).abs().max() <= 0.5)  # Saved before any call.

    def test_difference(self):
        nan, inf = float("nan"), float("inf")
        want = torch.tensor([100, 0, nan, inf])
        self.assertEqual(difference(torch.tensor([100.09, 0, nan, inf]), want, 1e-3, 0), "")
        for got, wanted in (
            (torch.tensor([100, 0.11, nan, inf]), want),
            (torch.tensor([100, nan, nan, inf]), want),
            (torch.tensor([100, 0, 0, inf]), want),
            (torch.tensor([100, 0, nan, -inf]), want),
            (want.double(), want),
            (want[None], want),
            (torch.tensor([100000]), torch.tensor([100001])),
            ([1], [1, 2]),
            ({"a": 1}, {"b": 1}),
            ({"a": ("x",)}, {"a": ("y",)}),
            (None, want),
            (1.1, 1.0),
        ):
            with self.subTest(got=got):
                self.assertNotEqual(difference(got, wanted, 1e-3, 0), "")


class BadInputTest(ConverterTest):
    def test_bad_sources(self):
        eager = nn.Linear(64, 64).eval()
        script = torch.jit.script(eager)
        good = script.save_to_buffer()
        flipped = bytearray(good)
        flipped[good.index(eager.weight.detach().numpy().tobytes())] ^= 1

        def checkpoint(**options):
            torch.save(eager.state_dict(), buffer := io.BytesIO(), **options)
            return buffer.getvalue()

        with zipfile.ZipFile(other_zip := io.BytesIO(), "w") as archive:
            archive.writestr("notes/todo.txt", "train")
        for data, phrase in (
            (b"", "empty"),
            (b"junk" * 50, "not a PyTorch model"),
            (other_zip.getvalue(), "not a PyTorch model"),
            (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
            (good[: len(good) // 2], "truncated or damaged"),
            (flipped, "wrong checksum"),
            (checkpoint(), "state_dict"),
            (checkpoint(_use_new_zipfile_serialization=False), "state_dict"),
            (script._save_to_buffer_for_lite_interpreter(), "already a lite model"),
            (script._save_to_buffer_for_lite_interpreter(_use_flatbuffer=True), "already a lite"),
        ):
            with self.subTest(phrase):
                self.src.write_bytes(data)
                self.assert_refused([], str(self.src), phrase)
        self.src.unlink()
        self.assert_refused([], "does not exist")

    def test_model_optimized_for_a_desktop(self):
        eager = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.MaxPool2d(2)).eval()
        torch.jit.optimize_for_inference(traced(eager, images(1, 8))).save(self.src)
        self.assert_refused([], "optimize_for_inference")

    def test_undefined_operator(self):
        library = torch.library.Library("elsewhere", "DEF")
        library.define("blur(Tensor x) -> Tensor")
        script = torch.jit.script(nn.Identity())
        script.define("def blur(self, x):\n  return torch.ops.elsewhere.blur(x)\n")
        script.save(self.src)
        library._destroy()
        self.assert_refused([], "it calls elsewhere::blur")

    def test_bad_inputs(self):
        torch.jit.script(Methods().eval()).save(self.src)
        (self.folder / "junk.npy").write_text("junk")
        for content, phrase in (
            ("{\n[", "cases.json:2: invalid JSON"),
            ([], "holds no case"),
            ([1], "not an object"),
            ({}, "no list of `args`"),
            ({"args": [], "expect": 1}, "unknown key 'expect'"),
            ({"args": [], "rtol": -1}, "`rtol` of case 1 is -1"),
            ({"args": [{"npy": 1}]}, "is not a value"),
            ({"args": [{"npy": "absent.npy"}]}, "absent.npy: cannot read it"),
            ({"args": [{"npy": "junk.npy"}]}, "junk.npy: this is not an array"),
            ({"args": [], "method": "absent"}, "does not have"),
            ({"args": [], "method": "positive"}, 'add "positive" to `preserved_methods`'),
            ({"args": ["text"]}, "does not run on case 1"),
        ):
            with self.subTest(phrase):
                self.assert_refused([self.cases(content)], phrase)
        self.assert_refused([self.npy(noise(2, 5))], "x.npy", "cannot be multiplied")
        self.assert_refused(["--input=photo.jpg"], "give .npy or .json")


if __name__ == "__main__":
    unittest.main()
