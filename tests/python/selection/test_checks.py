"""What is refused at build time, in which words, and what is let through."""

import re

import pytest
from selecting import FIXTURES, INDEX, model, selected, step, uses

from ptmobile.errors import InputError
from ptmobile.needs import collect
from ptmobile.needs.need import Need
from ptmobile.oplists import OperatorEntry, OpList, read_op_list
from ptmobile.selection import checks
from ptmobile.selection.contents import selection_list
from ptmobile.selection.select import Settings

NEWER = "export the model with PyTorch 2.6 or older, or rewrite it without that operator"


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return str(caught.value).replace("\n  Fix: ", " | ")


def check(*needs, final=True, **settings):
    checks.check_needs(INDEX, needs, Settings(**settings), final)


def ops(*names):
    return collect.names_need(INDEX, names, "ops")


def test_a_torchscript_archive_on_the_lite_runtime(tmp_path):
    step(tmp_path, "read", FIXTURES / "methods.pt", "--name=m.pt", "--out=m.json")
    select = ("select", "--needs=m.json", "--selection=s.yaml", "--plan=p.json", "--final")
    result = step(tmp_path, *select)
    assert result.returncode == 2
    assert result.stderr == (
        "error: m.pt: is a torch.jit.save archive, which holds no bytecode for the lite "
        "interpreter\n  Fix: convert it with pt_mobile_model(src = ...), or save it with "
        "module._save_for_lite_interpreter(path). A pt_selective_library with "
        'runtime = "jit" runs it as it is, but is larger, and takes no trace\n'
    )
    assert [file.name for file in tmp_path.iterdir()] == ["m.json"]
    assert step(tmp_path, *select, "--jit").returncode == 0


def test_a_newer_operator():
    assert refusal(model, "methods.ptl", operators={"aten::_grouped_mm": 2}) == (
        "methods.ptl: uses aten::_grouped_mm, which PyTorch 2.6's lite interpreter does not have"
        f" | {NEWER}"
    )


def test_a_newer_argument():
    assert model("methods.ptl", operators={"aten::add.Tensor": 3}).roots == ["aten::add.Tensor"]
    assert refusal(model, "methods.ptl", operators={"aten::add.Tensor": 4}) == (
        "methods.ptl: passes 4 arguments to aten::add.Tensor, which takes 3 in PyTorch 2.6"
        f" | {NEWER}"
    )


@pytest.mark.parametrize(
    ("operator", "arguments", "changed_in"),
    [
        ("aten::linspace", 7, 8),
        ("aten::linspace.out", 4, 8),
        ("aten::logspace", 8, 9),
        ("aten::logspace.out", 5, 9),
    ],
)
def test_an_upgrader_fills_in_no_default_argument(operator, arguments, changed_in):
    old = changed_in - 1
    for count, version in ((arguments, old), (None, old), (arguments - 1, changed_in)):
        model("methods.ptl", operators={operator: count}, operator_version=version)
    said = refusal(model, "methods.ptl", operators={operator: arguments - 1}, operator_version=old)
    assert said.startswith(f"methods.ptl: calls an old {operator} with default arguments")
    assert "save it again with PyTorch 2.6" in said
    mixed = {"operators": {operator: arguments}, "shorter_calls": {operator: arguments - 1}}
    assert refusal(model, "methods.ptl", operator_version=old, **mixed) == said


@pytest.mark.parametrize("suffix", [".ptl", ".ff"])
@pytest.mark.parametrize(
    ("method", "dtypes"),
    [
        ("literal", "Double Half Short UInt16"),
        ("borrowed", ""),
        ("computed", "BFloat16 Double Half"),
        ("imaginary", "ComplexDouble ComplexFloat"),
    ],
)
def test_the_dtypes_that_code_asks_for(method, suffix, dtypes):
    assert model(f"asks_{method}{suffix}").dtypes == dtypes.split()


@pytest.mark.parametrize("name", ["asks_literal_v5.ptl", "asks_literal.pt"])
def test_old_bytecode_and_source_ask_for_the_same(name):
    assert model(name).dtypes == model("asks_literal.ptl").dtypes


@pytest.mark.parametrize("suffix", [".ptl", ".ff"])
def test_a_device_or_a_layout_without_kernels(suffix):
    assert "makes a meta tensor with aten::to." in refusal(model, f"asks_meta{suffix}")
    assert "sparse or MKL-DNN tensor with aten::zeros_like" in refusal(
        model, f"asks_layout{suffix}"
    )


@pytest.mark.parametrize(
    "name",
    ["to_sparse", "to_sparse_csr", "sparse_coo_tensor.indices", "to_mkldnn", "mkldnn_linear"],
)
def test_an_operator_that_makes_another_layout(name):
    assert f"uses aten::{name}, which makes a sparse" in refusal(check, uses(f"aten::{name}"))
    check(uses("aten::to_dense", "aten::sparse_dim", "prim::is_sparse", "prim::is_mkldnn"))


@pytest.mark.parametrize("name", ["half_linear.ptl", "half_lstm.ptl", "half_lstm.ff"])
def test_a_float16_layer(name):
    assert "layer that was quantized to float16" in refusal(check, model(name))


def test_a_misspelt_operator(tmp_path):
    (tmp_path / "ops.yaml").write_text("# Ours.\n- aten::relu\n- aten::sigmiod\n")
    listed = read_op_list(tmp_path / "ops.yaml")
    assert refusal(collect.list_need, INDEX, listed, "ops.yaml").startswith(
        "ops.yaml:3: PyTorch 2.6's lite interpreter has no operator aten::sigmiod"
        " | did you mean aten::sigmoid or "
    )


def test_a_name_that_is_like_no_operator():
    assert refusal(ops, "aten::zzzzzzzz").endswith("| remove it, or check its spelling")


def test_a_prepacked_model_without_xnnpack():
    check(model("prepacked.ptl"), qnnpack=False)
    assert refusal(check, model("prepacked.ptl"), xnnpack=False) == (
        "prepacked.ptl: uses prepacked::linear_clamp_run, which needs XNNPACK, and "
        "--config=no_xnnpack leaves XNNPACK out | drop that config, or convert the model with "
        "pt_mobile_model(optimize = False)"
    )


def test_a_quantized_model_without_qnnpack():
    check(model("dynamic.ptl"), xnnpack=False)
    check(uses("aten::lstm.input", "aten::quantize_per_tensor", "quantized::add"), qnnpack=False)
    assert refusal(check, model("dynamic.ptl"), qnnpack=False) == (
        "dynamic.ptl: uses quantized::linear_dynamic, which needs QNNPACK, and "
        "--config=no_qnnpack leaves QNNPACK out | drop that config, or use the float model"
    )


@pytest.mark.parametrize(
    "operator",
    [
        "quantized::linear_prepack_fp16",
        "quantized::linear_dynamic_fp16",
        "quantized::linear_dynamic_fp16_unpacked_weight",
        "quantized::linear_leaky_relu",
        "quantized::conv2d_add",
        "_quantized::wrapped_quantized_linear",
        "aten::fbgemm_linear_int8_weight",
        "aten::fbgemm_linear_quantize_weight",
        "aten::_wrapped_linear_prepack",
        "onednn::qlinear_prepack",
        "sparse::qlinear",
        "sparse::qlinear_relu_dynamic",
    ],
)
def test_an_operator_of_a_server_backend(operator):
    assert refusal(check, uses(operator)) == (
        f"model.ptl: uses {operator}, which only server backends implement; QNNPACK always refuses "
        "it | quantize with dtype=torch.qint8 and the qnnpack engine, or leave that layer in float"
    )


@pytest.mark.parametrize(
    "operators",
    [
        "quantized::linear_dynamic quantized::linear_dynamic_fp16",
        "quantized::linear_prepack quantized::linear_prepack_fp16",
        "quantized::linear_relu_dynamic quantized::linear_relu_dynamic_fp16",
        "quantized::linear_unpack quantized::linear_unpack_fp16",
        # A scripted torch.norm(x).
        "aten::frobenius_norm.dim aten::nuclear_norm aten::nuclear_norm.dim_out",
    ],
)
def test_a_branch_that_scripting_keeps_is_let_through(operators):
    live, *dead = operators.split()
    check(uses(live, *dead))
    other = uses(live, source="other.ptl")
    assert refusal(check, other, uses(live, *dead), uses(*dead)).startswith("model.ptl: uses ")


@pytest.mark.parametrize(
    "name",
    [
        "quantized::conv3d_dynamic",
        "quantized::conv_transpose3d_dynamic",
        "aten::_saturate_weight_to_fp16",
        "aten::cudnn_convolution",
    ],
)
def test_what_qnnpack_runs_or_has_no_cpu_kernel_is_let_through(name):
    check(uses(name))


@pytest.mark.parametrize("name", ["linalg_inv", "linalg_svd", "det", "cholesky", "linalg_qr"])
def test_lapack(name):
    assert refusal(check, uses(f"aten::{name}")) == (
        f"model.ptl: uses aten::{name}, which needs LAPACK, and the mobile runtime has none"
        " | compute that value before export, or write it with other operators"
    )


def test_only_factorisations_and_solvers_are_refused_for_lapack():
    marked = [name for name, operator in INDEX.operators.items() if operator.needs_lapack]
    refused = {n for name in marked for n, _ in checks.refusals(INDEX, uses(name), Settings())}
    assert {name.partition(".")[0] for name in set(marked) - refused} == {
        "aten::linalg_matrix_norm",
        "aten::linalg_matrix_power",
        "aten::linalg_norm",
        "aten::matrix_power",
    }
    kinds = re.compile("cholesky|det|eig|svd|qr|lu|ldl_|inv|solve|lstsq|househ|cond|rank|nuclear")
    assert [name for name in refused if not kinds.search(name)] == []


def test_exact_names_and_scanned_calls_are_refused():
    for need in ops("aten::linalg_inv"), ops("aten::linalg_inv.out"):
        assert refusal(check, need).startswith("ops: uses aten::linalg_inv")
    scanned = Need("glue in //a:b", calls=["aten::det"], scanned=True)
    assert refusal(check, scanned).startswith("glue in //a:b: uses aten::det, which needs LAPACK")


def test_a_refusal_gives_the_line_of_a_list(tmp_path):
    (tmp_path / "ops.yaml").write_text("- aten::relu\n- aten::linalg_inv\n")
    need = collect.list_need(INDEX, read_op_list(tmp_path / "ops.yaml"), "ops.yaml")
    assert refusal(check, need).startswith("ops.yaml:2: uses aten::linalg_inv,")


@pytest.mark.parametrize(
    "listed",
    [
        OpList(include_all_operators=True),
        OpList({"aten::det": OperatorEntry(False, False, False)}),
        OpList({"aten::quantized_lstm": OperatorEntry(True, False, True)}),
        selection_list(selected(uses("aten::linalg_norm"))),
    ],
    ids=["all operators", "not a root", "all overloads", "a selection"],
)
def test_what_a_wider_request_swept_in_is_let_through(listed):
    check(collect.list_need(INDEX, listed, "ops.yaml"), xnnpack=False, qnnpack=False)


def test_an_undefined_operator():
    check(uses("my::op"), final=False)
    assert refusal(check, uses("my::op"), Need("code", names=["my", "my::other", "our::op"])) == (
        "model.ptl: uses my::op, which neither PyTorch nor any library in deps defines"
        " | add the cc_library that registers it with TORCH_LIBRARY to deps. If a library builds"
        " the name at run time, list it in the custom_names of a pt_op_registry"
    )
    assert "| did you mean aten::relu? If not, add" in refusal(check, uses("atne::relu"))
    assert refusal(check, ops("my::op")).startswith("ops: uses my::op, which neither")


@pytest.mark.parametrize("name", ["torchvision::nms", "torchvision::roi_align"])
def test_torchvision_has_a_ready_target(name):
    fix = '| add "@rules_pytorch_mobile//runtime/torchvision" to deps'
    assert refusal(check, uses(name)).endswith(fix)


def test_a_custom_name_by_hand_stands_for_its_overloads():
    code = Need("code", names=["my::op.Tensor"])
    check(ops("my::op"), code)
    assert "uses my::op," in refusal(check, uses("my::op"), code)


def test_an_undefined_class():
    need = uses(classes=["my.Queue"])
    check(need, final=False)
    check(need, Need("code", names=["my", "*.Queue"]))
    assert refusal(check, need) == (
        "model.ptl: uses the class my.Queue, which nothing defines"
        " | add the cc_library that registers it with torch::class_ to deps. If a library builds"
        " the name at run time, list it in the custom_names of a pt_op_registry"
    )


def custom_names(*names):
    return collect.custom_names_need(INDEX, names, "names")


@pytest.mark.parametrize("name", ["my::op.Tensor", "my::op", "my::*"])
def test_custom_names_define_operators(name):
    check(uses("my::op.Tensor"), custom_names(name))
    assert "uses our::op," in refusal(check, uses("our::op"), custom_names(name))


def test_custom_names_define_no_more_than_they_say():
    names = custom_names("my::op.Tensor", "my::other", "my.Queue")
    check(uses(classes=["my.Queue"]), names)
    assert "uses my::op.out," in refusal(check, uses("my::op.out"), names)
    assert "the class my.Stack," in refusal(check, uses(classes=["my.Stack"]), names)


@pytest.mark.parametrize("name", ["op", "*::*", "my::", "my.a.B", "my::op(Tensor x)", "aten::mine"])
def test_a_bad_custom_name(name):
    assert name in refusal(custom_names, name)
