"""The committed operator index. tests/analysis/codegen compares it with PyTorch's declarations."""

import re
import shutil
import subprocess
import sys

import pytest
from selecting import INDEX, PROJECT, files, model, selected, uses

from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import node, split_node
from ptmobile.catalog.platforms import ARCHITECTURES
from ptmobile.generate.sources import core_sources
from ptmobile.generate.stubs import backend_stubs, stub_name
from ptmobile.selection.plan import make_plan

BACKENDS = {architecture: INDEX.backends(architecture) for architecture in ARCHITECTURES}
FLOAT_NETWORKS = {
    "convolutional": "conv2d batch_norm max_pool2d adaptive_avg_pool2d mean.dim hardswish linear",
    "transformer": "layer_norm gelu softmax.int scaled_dot_product_attention embedding matmul",
    "recurrent": "lstm.input gru.input embedding cat",
    "upsampling": "upsample_bilinear2d.vec conv_transpose2d.input sigmoid add.Tensor",
}


def network(name):
    return uses(*(f"aten::{operator}" for operator in FLOAT_NETWORKS[name].split()))


def reached(operator):
    """What the operator itself reaches, apart from what every runtime has."""
    selection = selected(uses(operator))
    return {name for name in selection.operators if selection.chain(name)[0] == "model.ptl"}


def test_every_operator_has_its_code():
    for name, operator in INDEX.operators.items():
        if operator.symbol:
            for key in (operator.serves or {}).values():
                assert node(kinds.KERNEL, name, key) in INDEX.nodes
        else:
            assert {node(kinds.OPERATOR, name), node(kinds.PRIM, name)} & INDEX.nodes.keys(), name


def test_no_edge_dangles():
    calls = {c for found in INDEX.nodes.values() for d in found for c in d.calls}
    for call in calls.union(INDEX.base) - INDEX.nodes.keys():
        kind, name = split_node(call)
        if kind in (kinds.CALL, kinds.LOOKUP):
            assert name in INDEX.operators
        else:
            assert all(call in backends.nodes for backends in BACKENDS.values()), call
    for upgraders in INDEX.upgraders.values():
        assert all(name in INDEX.operators for u in upgraders for name in u.operators)


@pytest.mark.parametrize(
    ("operator", "callees"),
    [
        ("aten::linear", "addmm matmul mm bmm t"),
        ("aten::sum.dim_IntList", "unsqueeze empty.memory_format copy_"),
        ("aten::conv2d", "_convolution _slow_conv2d_forward slow_conv_dilated2d cat"),
        ("aten::relu", "clamp_min"),
        ("aten::stft", "_fft_r2c _fft_c2c"),
        ("aten::istft", "_fft_c2r"),
    ],
)
def test_known_edges(operator, callees):
    assert {f"aten::{name}" for name in callees.split()} <= reached(operator)


@pytest.mark.parametrize("name", FLOAT_NETWORKS)
def test_a_float_network_has_no_quantized_kernel_and_no_qnnpack(name):
    selection = selected(network(name))
    assert kinds.QNNPACK not in selection
    assert not [key for _, key in make_plan(selection).kernels if key == "QuantizedCPU"]
    assert "quantized.LinearPackedParamsBase" not in selection.names(kinds.CLASS)


@pytest.mark.parametrize(
    "operator", ["aten::quantile", "aten::fake_quantize_per_tensor_affine", "prim::is_quantized"]
)
def test_a_float_operator_with_a_quantized_name_brings_no_qnnpack(operator):
    assert kinds.QNNPACK not in selected(uses(operator, "aten::mean.dim"))


@pytest.mark.parametrize(
    "need",
    [model("dtypes.ptl"), uses("aten::quantize_per_tensor"), model("dynamic.ptl")],
    ids=["stored tensor", "operator", "class"],
)
def test_whatever_makes_a_quantized_tensor_brings_its_kernels(need):
    kernel = node(kinds.KERNEL, "aten::mean.dim", "QuantizedCPU")
    assert kernel not in selected(uses("aten::mean.dim"))
    assert kernel in selected(uses("aten::mean.dim"), need)


def test_a_backend_comes_only_with_a_model_that_reaches_it():
    assert make_plan(selected(uses("aten::size"))).backend_symbols == []
    assert "xnn_init_f32_gemm_config" not in selected(model("methods.ptl"))
    prepacked = make_plan(selected(model("prepacked.ptl"))).backend_symbols
    assert "xnn_init_f32_gemm_config" in prepacked
    assert kinds.QNNPACK not in prepacked
    assert kinds.QNNPACK in make_plan(selected(model("dynamic.ptl"))).backend_symbols


def test_a_setting_takes_its_backend_out():
    needs = network("convolutional"), uses("aten::quantize_per_tensor")
    assert make_plan(selected(*needs, xnnpack=False)).backend_symbols == [kinds.QNNPACK]
    symbols = make_plan(selected(*needs, qnnpack=False)).backend_symbols
    assert symbols
    assert kinds.QNNPACK not in symbols


def test_classes_reach_what_loading_them_calls():
    convolution = selected(uses(classes=["quantized.Conv2dPackedParamsBase"]))
    for name in ("q_per_channel_scales", "q_per_channel_zero_points", "zeros"):
        assert convolution.chain(f"aten::{name}")[0] == "model.ptl"
    assert kinds.QNNPACK in convolution
    prepacked = selected(uses(classes=["xnnpack.Conv2dOpContext"]))
    assert "xnn_init_f32_dwconv_config" in prepacked
    assert prepacked.chain("aten::contiguous")[0] == "model.ptl"


@pytest.mark.parametrize(("version", "upgraded"), [(3, True), (4, False)])
def test_an_old_div_brings_its_upgraders_operators(version, upgraded):
    need = model("methods.ptl", operators={"aten::div.Tensor": 2}, operator_version=version)
    assert ({"aten::div.Tensor_mode", "aten::is_floating_point"} <= set(need.roots)) == upgraded


def test_a_math_bit_brings_its_fallback():
    assert make_plan(selected(model("methods.ptl"))).bits == []
    assert make_plan(selected(uses("aten::conj"))).bits == ["Conjugate"]
    assert make_plan(selected(model("math_bits.ptl"))).bits == ["Conjugate", "Negative"]


@pytest.mark.parametrize(
    "need",
    [*map(network, FLOAT_NETWORKS), *map(model, ["control.ptl", "dynamic.ptl", "prepacked.ptl"])],
    ids=lambda need: need.roots[0],
)
def test_inference_has_no_backward_kernel(need):
    selection = selected(need)
    names = selection.names(kinds.KERNEL, kinds.STUB, kinds.OPERATOR)
    assert [name for name in names if "backward" in name] == []
    assert not [file for file in files(selection) if "VariableType" in file]


def test_a_model_may_call_a_backward_kernel():
    assert node(kinds.KERNEL, "aten::gelu_backward", "CPU") in selected(uses("aten::gelu_backward"))


def test_the_core_depends_on_no_setting_and_no_selection():
    core = {name for name, file in INDEX.files.items() if file.core}
    assert "aten/src/ATen/core/dispatch/Dispatcher.cpp" in core
    assert not [name for name in core if INDEX.files[name].backends]
    assert not [s.name for s in core_sources(INDEX) if re.search("#define (PT|USE)_", s.text)]
    assert core.isdisjoint(make_plan(selected(network("transformer"))).files)


def test_each_file_has_a_stub_of_its_own():
    assert len(set(map(stub_name, INDEX.files))) == len(INDEX.files)
    for backends in BACKENDS.values():
        names = [name for _, name, _ in backend_stubs(backends, list(backends.nodes))]
        assert len(set(names)) == len(names)


@pytest.mark.parametrize(
    ("architecture", "wanted", "foreign"),
    [
        ("x86_64", ["avx512f", "fma3", "sse2"], r"neon|aarch|\.S$"),
        ("arm64", ["neonfma", r"asm-aarch64.*\.S$", r"qnnpack.*aarch64.*\.S$"], "sse|avx|aarch32"),
        ("armv7", ["neon", r"asm-aarch32.*\.S$", r"qnnpack.*aarch32.*\.S$"], "sse|avx|aarch64"),
    ],
)
def test_backends_have_the_kernels_of_their_architecture(architecture, wanted, foreign):
    backends = BACKENDS[architecture]
    symbols = make_plan(selected(model("prepacked.ptl"), model("dynamic.ptl"))).backend_symbols
    names = [name for _, name, _ in backend_stubs(backends, symbols)]
    for pattern in wanted:
        assert any(re.search(pattern, name) for name in names), pattern
    assert not [name for name in backends.files if re.search(foreign, name)]
    assert all(c in backends.nodes for ds in backends.nodes.values() for d in ds for c in d.calls)


def test_the_rules_have_flags_for_every_set_in_the_index():
    starlark = {"visibility": lambda _: None, "struct": dict, "Label": str, "select": lambda _: []}
    starlark["load"] = lambda *_: None
    for file in ("toolchains/platforms.bzl", "third_party/flags.bzl"):
        exec((PROJECT / file).read_text(), starlark)
    assert {file.flags for file in INDEX.files.values()} <= {
        *starlark["TORCH_SETS"],
        *starlark["OWN_SETS"],
    }
    for architecture, backends in BACKENDS.items():
        sets = {file.flags for file in backends.files.values()}
        special = {name for name in sets if not name.startswith(("backend", "qnnpack"))}
        assert special == set(starlark["INSTRUCTION_SETS"][architecture])


@pytest.mark.parametrize("operator", ["aten::_choose_qparams_per_tensor", "aten::int_repr"])
def test_an_operator_whose_kernel_is_among_the_quantized_ones_gets_it(operator):
    assert any("/quantized/" in file for file in files(selected(uses(operator))))


def test_a_stub_is_named_as_its_registration_spells_it():
    assert "cpublas::gemm_stub" in selected(uses("aten::mm")).names(kinds.STUB)


@pytest.mark.parametrize("operator", ["aten::conv2d", "aten::linear", "aten::max_pool2d"])
def test_without_xnnpack_its_shim_answers_in_its_place(operator):
    found = {file for file in files(selected(uses(operator), xnnpack=False)) if "/xnnpack/" in file}
    assert found == {"aten/src/ATen/native/xnnpack/Shim.cpp"}


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("third_party/pytorch/patches/new_qtensor.patch", "+Tensor", "+static Tensor", True),
        ("third_party/pytorch/sources.json", '"sha256": "0', '"sha256": "1', True),
        ("third_party/pytorch/indexing.toml", "crc.cc", "crc.cpp", True),
        ("third_party/flags.bzl", '"-w"', '"-w", "-DUSE_FBGEMM"', True),
        ("runtime/stubs/options.h", "USE_PTHREADPOOL", "USE_OPENMP", True),
        ("third_party/flags.bzl", '"-Os"', '"-O2"', False),
        ("runtime/internal/model.cc", "kMaxThreads", "kMostThreads", False),
    ],
)
def test_an_index_that_is_stale_stops_the_build(tmp_path, file, old, new, stale):
    for folder in ("runtime", "third_party", "toolchains", "tools/ptmobile"):
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    text = (tmp_path / file).read_text()
    assert old in text
    (tmp_path / file).write_text(text.replace(old, new))
    sets = {one.flags for one in INDEX.files.values()}
    folders = [word for name in sets for word in ("--folder", name, name)]
    command = [sys.executable, "-m", "ptmobile.steps", "generate", *folders]
    result = subprocess.run(command, cwd=tmp_path / "tools", capture_output=True, text=True)
    assert result.returncode == (2 if stale else 0), result.stderr
    assert (file in result.stderr and "index:update" in result.stderr) == stale


def test_nested_kernels_come_only_with_what_makes_a_nested_tensor():
    kernel = node(kinds.KERNEL, "aten::add.Tensor", "NestedTensorCPU")
    assert kernel not in selected(uses("aten::add.Tensor"))
    assert kernel in selected(uses("aten::add.Tensor", "aten::_nested_tensor_from_mask"))
