"""Models that a careless optimizer changes. Each must give eager PyTorch's results."""

import copy
import enum
import tempfile
import unittest
import warnings
from pathlib import Path
from typing import NamedTuple

import torch
from differential import methods_of, observe
from torch import Tensor, nn
from torch.nn import functional

from ptconvert.cases import Case
from ptconvert.convert import Options, convert_module
from ptconvert.lite import plain_kernels
from ptmobile.errors import InputError

CONV = "prepacked::conv2d_clamp_run"
LINEAR = "prepacked::linear_clamp_run"
UNPACKED = {"aten::linear", "aten::addmm", "aten::conv1d", "aten::conv2d", "aten::_convolution"}


class Parts(nn.Module):
    def __init__(self, **parts):
        super().__init__()
        for name, part in parts.items():
            if isinstance(part, Tensor):
                self.register_buffer(name, part)
            else:
                setattr(self, name, part)


class WritesResult(Parts):
    def forward(self, x):
        y = self.conv(x)
        y.mul_(0.1)
        return torch.relu(y + x)


class WritesInput(Parts):
    def forward(self, x):
        y = x * 2
        y[:, 0] = 0
        return self.conv(y)


class AddsAndClamps(nn.Module):
    def forward(self, x):
        return torch.relu(x + x)


class WritesView(Parts):
    def forward(self, x):
        self.k.add_(x)
        return self.kv.sum(0)


class Counter(Parts):
    def forward(self, x):
        self.count.add_(1)
        return x + self.count


class TwoNames(Parts):
    def forward(self, x):
        return self.a(x) + self.b.count


class HandsOut(Parts):
    def forward(self, x):
        return x + self.table, self.table[0], torch.ones(3) * 2, torch.tensor([1.0, 2.0])


class KernelIsArgument(nn.Module):
    def forward(self, x):
        return functional.conv1d(x, x, padding="same")


class Conv1D(Parts):
    """The linear layer of GPT-2 in Hugging Face's library."""

    def forward(self, x):
        y = torch.addmm(self.bias, x.view(-1, x.size(-1)), self.weight)
        return y.view(x.size(0), x.size(1), -1)


class Attends(Parts):
    def forward(self, x):
        hidden = x[:, :, 0] > x[:, :, 0].mean(1, keepdim=True)
        y, weights = self.attention(x, x, x, key_padding_mask=hidden)
        return self.attention(y, x, x, need_weights=False)[0], weights


class MasksPadding(Parts):
    def forward(self, x):
        if x.size(0) == 1:
            return self.encoder(x)
        return self.encoder(x, src_key_padding_mask=torch.arange(5) >= torch.tensor([[5], [3]]))


class Tied(Parts):
    def forward(self, x):
        return self.head(self.table(x))

    @torch.jit.export
    def other(self, x):
        return self.head(self.table(x)).relu()


class SharedUnderTwoNorms(Parts):
    def forward(self, x):
        return self.first(self.conv(x)) + self.second(self.conv(x))


class ViewsPixels(Parts):
    def forward(self, x):
        return self.conv(x).permute(0, 2, 3, 1).view(-1)


class Mode(enum.Enum):
    UP = "up"
    DOWN = "down"


class Memory:
    def __init__(self, total: Tensor):
        self.total = total


class HoldsObjects(Parts):
    def forward(self, x):
        self.memory.total.add_(x)
        return self.total + 1 if self.mode == Mode.UP else x


@torch.jit.interface
class Step(nn.Module):
    def forward(self, input: Tensor) -> Tensor:
        pass


class HoldsInterface(Parts):
    step: Step

    def forward(self, x):
        return self.step.forward(x)


class SwapsInterface(Parts):
    step: Step

    def forward(self, x):
        y = self.step.forward(x)
        self.step = self.later
        return y


class Pair(NamedTuple):
    names: list[str]
    gain: float


class TakesAnything(nn.Module):
    def forward(self, pair: Pair, maybe: list[int | None], by: dict[str, Tensor], more: int = 5):
        return pair.gain * (len(pair.names) + len(maybe) + len(by) + more)


def to_unit(module, args: tuple[Tensor]) -> Tensor:
    return args[0] / 255


def with_input(module, args: tuple[Tensor], output: Tensor) -> tuple[Tensor, Tensor]:
    return output, args[0]


def if_large(module, args: tuple[Tensor], output: Tensor) -> Tensor | None:
    return -output if bool(output.sum() > 0) else None


def norm(kind, channels):
    layer = kind(channels)
    for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
        tensor.data.uniform_(0.5, 2)
    return layer


class ExactTest(unittest.TestCase):
    def setUp(self):
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory()), "model.ptl")
        self.enterContext(torch.no_grad())
        warnings.simplefilter("ignore")
        torch.manual_seed(0)

    def check(self, eager, *inputs, forms=("scripted", "traced"), **options):
        """Gives the operators of the converted models."""
        operators, options = set(), Options(**options)
        methods = ["forward", *options.preserved_methods]
        calls = [(method, x) for x in inputs * 2 for method in methods]
        for form in forms:
            model = copy.deepcopy(eager).eval()
            if form == "traced":
                examples = {method: inputs[0].clone() for method in methods}
                script = torch.jit.trace_module(model, examples, check_trace=False)
            else:
                script = torch.jit.script(model)
            self.assertEqual(convert_module("model", script, self.out, options), [])
            lite = torch._C._load_for_lite_interpreter(str(self.out), None)
            with plain_kernels():
                got = observe(lambda method, x, lite=lite: lite.run_method(method, (x,)), calls)
            want = observe(methods_of(model), calls)
            torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)
            operators |= torch._C._export_operator_list(lite)
        return operators

    def assert_all_packed(self, operators):
        self.assertTrue({CONV, LINEAR} & operators)
        self.assertFalse(UNPACKED & operators)

    def test_writes_stay(self):
        for kind in (WritesResult, WritesInput):
            for conv, shape in ((nn.Conv2d, (2, 3, 4, 5)), (nn.Conv1d, (2, 3, 5))):
                model = kind(conv=conv(3, 3, 3, padding=1))
                self.assert_all_packed(self.check(model, torch.randn(shape)))

    def test_add_and_relu_keep_nan_infinity_and_dtype(self):
        x = torch.tensor([torch.nan, torch.inf, 1])
        self.check(AddsAndClamps(), x, x.bfloat16())

    def test_batch_norm_is_folded_only_on_the_channel_axis(self):
        linear = [nn.Linear(3, 4), norm(nn.BatchNorm1d, 4)]
        self.check(nn.Sequential(*linear), torch.randn(2, 4, 3), torch.randn(2, 3))
        conv = nn.Sequential(nn.Conv1d(3, 4, 1), norm(nn.BatchNorm1d, 4))
        self.check(conv, torch.randn(3, 4), torch.randn(2, 3, 5), forms=["scripted"])
        flat = nn.Sequential(nn.Flatten(), *linear, nn.ReLU())
        self.assertEqual(self.check(flat, torch.randn(2, 3)), {"aten::flatten.using_ints", LINEAR})

    def test_state_behind_a_view_or_a_second_name(self):
        kv = torch.randn(2, 3)
        self.check(WritesView(kv=kv, k=kv[0]), torch.randn(3))
        counter = Counter(count=torch.zeros(3))
        self.check(TwoNames(a=counter, b=counter), torch.randn(3))

    def test_caller_may_write_to_results(self):
        self.check(HandsOut(table=torch.randn(2, 3)), torch.randn(3))

    def test_hooks_of_the_root(self):
        x = torch.randn(2, 3) * 255
        for hook in (None, with_input, if_large):
            model = nn.Sequential(nn.Linear(3, 4, bias=False))
            model.register_forward_pre_hook(to_unit)
            if hook:
                model.register_forward_hook(hook)
            for optimize in (True, False):
                self.check(model, x, -x, forms=["scripted"], optimize=optimize)
                torch.testing.assert_close(torch.jit.load(self.out)(x), model(x))

    def test_named_padding_with_a_kernel_from_the_input(self):
        self.check(KernelIsArgument(), torch.randn(2, 3, 5))

    def test_linear_layers_in_other_forms_are_packed(self):
        x = torch.randn(2, 5, 8)
        for model in (
            Conv1D(weight=torch.randn(8, 3), bias=torch.randn(3)),
            Attends(attention=nn.MultiheadAttention(8, 2, batch_first=True)),
            nn.TransformerEncoderLayer(8, 2, 6, batch_first=True),
            nn.TransformerEncoderLayer(8, 2, 6, 0.0, "gelu", batch_first=True, norm_first=True),
            nn.TransformerEncoderLayer(8, 2, 6),
        ):
            with self.subTest(model):
                for parameter in model.parameters():
                    parameter.normal_(std=0.4)
                operators = self.check(model, x)
                self.assert_all_packed(operators)
                self.assertNotRegex(" ".join(operators), "_native_multi|_transformer")

    def test_encoder_that_makes_nested_tensors(self):
        layer = nn.TransformerEncoderLayer(8, 2, 6, batch_first=True)
        model, x = MasksPadding(encoder=nn.TransformerEncoder(layer, 2)), torch.randn(2, 5, 8)
        self.assert_all_packed(self.check(model, x, x[:1], forms=["scripted"]))

    def test_shared_weights_are_stored_once(self):
        tied = Tied(table=nn.Embedding(300, 200), head=nn.Linear(200, 300))
        tied.head.weight = tied.table.weight.div_(20)
        x = torch.tensor([1, 7])
        self.assert_all_packed(self.check(tied, x, forms=["scripted"], preserved_methods=["other"]))
        self.assertLess(self.out.stat().st_size, tied.head.weight.nbytes * 1.1)

        norms = {name: norm(nn.BatchNorm2d, 200) for name in ("first", "second")}
        shared = SharedUnderTwoNorms(conv=nn.Conv2d(300, 200, 1), **norms)
        self.assert_all_packed(self.check(shared, torch.randn(1, 300, 2, 3)))
        self.assertLess(self.out.stat().st_size, shared.conv.weight.nbytes * 1.1)

    def test_result_keeps_the_layout_of_channels_last_weights(self):
        model = ViewsPixels(conv=nn.Conv2d(3, 4, 3)).to(memory_format=torch.channels_last)
        self.assert_all_packed(self.check(model, torch.randn(2, 3, 5, 6)))

    def test_enums_objects_and_interfaces(self):
        total, x = torch.zeros(3), torch.randn(3)
        model = HoldsObjects(total=total, memory=Memory(total), mode=Mode.UP)
        self.check(model, x, forms=["scripted"])
        model = HoldsInterface(step=nn.Linear(3, 2))
        self.assertEqual(self.check(model, x, forms=["scripted"]), {LINEAR})

    def test_model_that_cannot_be_frozen_is_converted_as_it_is(self):
        script = torch.jit.script(
            SwapsInterface(step=nn.Linear(3, 2), later=nn.Linear(3, 4)).eval()
        )
        cases = [Case("a case", "forward", (torch.randn(3),))] * 2
        (note,) = convert_module("model", script, self.out, cases=cases)
        self.assertIn("without optimizing, because it assigns to the submodule step", note)

    def test_many_constants(self):
        model = nn.Sequential(*(nn.LayerNorm(3) for _ in range(510)))
        for parameter in model.parameters():
            parameter.normal_()
        self.check(model, torch.randn(2, 3), forms=["scripted"])

    def test_arguments_of_unclear_type_run_on_the_saved_bytecode(self):
        script = torch.jit.script(TakesAnything().eval())
        args = (([], 2), [None, 1], {})
        convert_module("model", script, self.out, cases=[Case("a case", "forward", args, (14.0,))])
        with self.assertRaisesRegex(InputError, "does not give what a case expects"):
            convert_module("m", script, self.out, cases=[Case("a case", "forward", args, (4.0,))])

    def test_checking_survives_what_pytorchs_prepacked_kernels_do_not(self):
        x = torch.randn(2, 3, 5, 4).contiguous(memory_format=torch.channels_last)
        x[0, 0, 0, 0] = torch.nan
        for layer in (nn.Linear(4, 3), nn.Conv2d(3, 4, 3)):
            script = torch.jit.script(nn.Sequential(layer, nn.ReLU()).eval())
            cases = [Case("a case", "forward", (value,), (script(value),)) for value in (x, x[0])]
            convert_module("model", script, self.out, cases=cases)
            with self.assertRaisesRegex(InputError, "does not run on a case"):
                convert_module(
                    "m", script, self.out, cases=[Case("a case", "forward", (x[:, :1, :, :1],))]
                )


if __name__ == "__main__":
    unittest.main()
