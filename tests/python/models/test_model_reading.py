"""Models that PyTorch wrote give the facts that PyTorch gives."""

import json
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from model_files import (
    FIXTURES,
    code_table,
    edited,
    fixture,
    read_bytes,
    records,
    text,
    with_record,
    zipped,
)

import ptmobile
from ptmobile.models import ModelInfo, read_model

LISTED = json.loads(fixture("listed_by_pytorch.json"))
LISTED_BY_OLD_RELEASES = json.loads(fixture("old/listed_by_pytorch.json"))
OLD_CLASSES = {
    "int8": {"quantized.Conv2dPackedParamsBase", "quantized.LinearPackedParamsBase"},
    "prepacked": {"xnnpack.Conv2dOpContext", "xnnpack.LinearOpContext"},
    "scripted": set(),
}


@pytest.mark.parametrize("name", [name for name in LISTED if not name.endswith(".pt")])
def test_operators_are_those_that_pytorch_loads(name):
    assert list(read_model(FIXTURES / name).operators) == LISTED[name]


@pytest.mark.parametrize("name", ["methods.pt", "control.pt"])
def test_source_has_every_operator_that_pytorch_exports(name):
    info = read_model(FIXTURES / name)
    assert (info.format, info.bytecode_version) == ("torchscript", None)
    assert set(info.operators) >= {operator.partition(".")[0] for operator in LISTED[name]}
    assert set(info.operators.values()) == {None}
    assert "aten::not_an_operator" not in info.operators


def test_source_gives_methods_and_tensors():
    info = read_model(FIXTURES / "methods.pt")
    assert info.methods == ("count", "forward")
    assert info.dtypes == {"Float", "Long"}


def test_source_gives_custom_operators_and_classes(tmp_path):
    code = b"def f(a: __torch__.torch.classes.my_ns.Foo):\n  return ops.my_ns.warp(a)\n"
    info = read_bytes(tmp_path, with_record("code/extra.py", code, "methods.pt"))
    assert "my_ns::warp" in info.operators
    assert info.classes == {"my_ns.Foo"}


@pytest.mark.parametrize("stem", ["methods", "saved_by_2.13"])
@pytest.mark.parametrize(
    ("suffix", "format", "bytecode_version", "operator_version"),
    [(".ptl", "zip", 8, 3), (".ff", "flatbuffer", 9, 1)],
)
def test_every_method_and_setstate_counts(
    tmp_path, stem, suffix, format, bytecode_version, operator_version
):
    assert read_bytes(tmp_path, fixture(stem + suffix)) == ModelInfo(
        format=format,
        bytecode_version=bytecode_version,
        operator_version=operator_version,
        methods=("count", "forward"),
        # `add` is called with two arguments and with three.
        operators={"aten::add.Tensor": 3, "aten::cos": 1, "aten::mul.Tensor": 2, "aten::relu": 1},
        classes=frozenset(),
        dtypes=frozenset({"Float", "Long"}),
        features=frozenset({"requires_grad"}),
        shorter_calls={"aten::add.Tensor": 2},
    )


@pytest.mark.parametrize(("version", "arguments"), [(4, None), (5, None), (6, 3), (7, 3)])
def test_old_bytecode(version, arguments):
    info = read_model(FIXTURES / f"methods_v{version}.ptl")
    assert info.bytecode_version == version
    assert info.methods == ("count", "forward")
    assert set(info.operators) == {*LISTED["methods.ptl"], "prim::TupleIndex"}
    assert info.operators["aten::add.Tensor"] == arguments


@pytest.mark.parametrize("name", LISTED_BY_OLD_RELEASES)
def test_files_of_old_releases(name):
    info = read_model(FIXTURES / "old" / name)
    kind, _, release = name.partition("_")
    assert list(info.operators) == LISTED_BY_OLD_RELEASES[name]
    assert info.bytecode_version == {"1_9.ptl": 5, "1_13.ptl": 8, "1_13.ff": 9}[release]
    assert info.methods == ("forward",)
    assert info.classes == OLD_CLASSES[kind]
    assert ("quantized" in info.features) == (kind == "int8")


def test_zip_bytecode_9(tmp_path):
    data = edited("methods.ptl", "bytecode.pkl", b"\x80\x02(K\x08", b"\x80\x02(K\x09")
    assert read_bytes(tmp_path, data).bytecode_version == 9


def test_hidden_version_record_wins(tmp_path):
    assert read_bytes(tmp_path, with_record(".data/version", b"10\n")).operator_version == 10


@pytest.mark.parametrize("suffix", [".ptl", ".ff"])
def test_classes_and_dtypes(suffix):
    prepacked, dynamic, dtypes = (
        read_model(FIXTURES / (stem + suffix)) for stem in ("prepacked", "dynamic", "dtypes")
    )
    assert prepacked.methods == dynamic.methods == ("forward",)
    assert prepacked.classes == {"xnnpack.LinearOpContext"}
    assert prepacked.features == set()
    assert dynamic.classes == {"quantized.LinearPackedParamsBase"}
    assert dynamic.dtypes == {"QInt8", "Float"}
    # Double and Long are those of the per-channel scales and zero points.
    assert dtypes.dtypes == {"QUInt8", "Double", "Long", "Half", "Bool", "BFloat16", "Float"}
    assert dtypes.features == {"quantized"}


def test_class_named_only_in_a_type_table(tmp_path):
    types = ("List[__torch__.torch.classes.my_ns.Foo]",)
    constants = ("__torch__.torch.classes.only.Text",)
    code = code_table(constants=constants, types=types)
    bytecode = pickle.dumps((4, ("__torch__.Methods.forward", code)), protocol=2)
    info = read_bytes(tmp_path, with_record("bytecode.pkl", bytecode))
    assert (info.classes, info.methods) == ({"my_ns.Foo"}, ("forward",))


def test_math_bits():
    assert read_model(FIXTURES / "math_bits.ptl").features == {"conjugate", "negative"}


def test_strings_need_not_be_utf8(tmp_path):
    data = edited("control.ptl", "data.pkl", "caf\u00e9".encode(), b"caf\xff\xfe")
    assert read_bytes(tmp_path, data) == read_model(FIXTURES / "control.ptl")


def test_large_vocabulary(tmp_path):
    words = b"".join(text(f"word{index}") + b"K\1" for index in range(100_000))
    data = b"\x80\x02c__torch__\nMethods\n)\x81}(" + text("vocab") + b"}(" + words + b"uub."
    assert read_bytes(tmp_path, with_record("data.pkl", data)).methods == ("count", "forward")


@pytest.mark.parametrize("name", ["methods.ptl", "methods.ff"])
def test_tensor_data_is_not_read(tmp_path, name):
    path, weights = tmp_path / name, bytes(32 << 20)
    if name.endswith(".ff"):
        path.write_bytes(fixture(name) + weights)
    else:
        with zipfile.ZipFile(path, "w") as archive:
            for record, data in (records(name) | {"data/0": weights}).items():
                archive.writestr(f"model/{record}", data)
    tracemalloc.start()
    try:
        info = read_model(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert info == read_model(FIXTURES / name)
    assert peak < 4 << 20


def test_a_zip_needs_only_the_standard_library():
    program = (
        "import sys, pathlib; sys.path.insert(0, sys.argv[1]);"
        "from ptmobile.models import read_model;"
        "print(read_model(pathlib.Path(sys.argv[2])).format)"
    )
    tools = Path(ptmobile.__file__).parents[1]
    command = [sys.executable, "-BIS", "-c", program, tools, FIXTURES / "methods.ptl"]
    assert subprocess.check_output(command).split() == [b"zip"]


@pytest.mark.parametrize(
    "name", ["half_linear.ptl", "half_linear.ff", "half_lstm.ptl", "half_lstm.ff"]
)
def test_float16_layers_are_told_by_their_packed_weights(name):
    assert "float16_weights" in read_model(FIXTURES / name).features


@pytest.mark.parametrize(
    "name", ["dynamic.ptl", "dynamic.ff", "old/int8_1_9.ptl", "old/int8_1_13.ff"]
)
def test_int8_layers_are_not(name):
    assert "float16_weights" not in read_model(FIXTURES / name).features


@pytest.mark.parametrize(
    "extra",
    [{"model/": b"", "model/data/": b""}, {"model/.DS_Store": b"x"}],
    ids=["folders", "litter"],
)
def test_zipped_again_within_its_folder(tmp_path, extra):
    own = {f"model/{record}": data for record, data in records("methods.ptl").items()}
    data = zipped(extra | own, folder="", compression=zipfile.ZIP_DEFLATED)
    assert read_bytes(tmp_path, data) == read_model(FIXTURES / "methods.ptl")
