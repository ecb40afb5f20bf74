"""Each kind of file that the runtime cannot load gets its own message."""

import gzip
import os
import pickle
import struct
import zipfile

import pytest
from model_files import (
    edited,
    fixture,
    flatbuffer_of_tuples,
    records,
    refusal,
    text,
    with_record,
    zipped,
)

from ptmobile.errors import InputError
from ptmobile.models import flatbuffer, pickles, read_model, refusals


def with_class(name):
    return edited("prepacked.ptl", "constants.pkl", b"xnnpack\nLinearOpContext", name)


def with_version(version):
    return edited("methods.ptl", "bytecode.pkl", b"\x80\x02(K\x08", b"\x80\x02(" + version)


def on_device(device):
    return edited("methods.ptl", "data.pkl", text("cpu"), text(device))


def with_operator(name):
    return edited("methods.ptl", "bytecode.pkl", text("aten::relu"), text(name))


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
CASES = {
    "is empty": b"",
    "it has only 2 bytes": b"PK",
    "truncated or damaged: the zip directory": fixture("methods.ptl")[:-30],
    "truncated or damaged: the flatbuffer": fixture("methods.ff")[:-1],
    "'data.pkl' fails its integrity check": fixture("methods.ptl").replace(b"steps", b"stops"),
    "'data/0' is missing": with_record("data/0", None),
    "tensor '0' is cut short": with_record("data/0", b""),
    "not a version number": with_record("version", b"three"),
    "data.pkl does not hold a module": with_record("data.pkl", b"\x80\x02N."),
    "bytecode.pkl does not hold tables": with_record("bytecode.pkl", b"\x80\x02K\x08N\x86."),
    "Git LFS pointer": LFS,
    "torch.save checkpoint, such as a state_dict": fixture("state_dict.pt"),
    "state_dict checkpoint in torch.save's old format": fixture("state_dict_legacy.pt"),
    "safetensors": struct.pack("<Q", 64) + b'{"weight":{"dtype":"F32"',
    "an ONNX model": b"\x08\x08\x12\x07pytorch\x1a\x052.6.0",
    "TensorFlow Lite": b"\x1c\0\0\0TFL3\x14\0",
    "ExecuTorch": b"\x38\0\0\0ET12eh00",
    "GGUF": b"GGUF\3\0\0\0",
    "torch.export (.pt2)": zipped({"archive_format": b"pt2", "archive_version": b"0"}),
    "(.pt2) archive": zipped({"serialized_exported_program.json": b"{}"}, folder=""),
    "torch.package": zipped({".data/extern_modules": b"", ".data/version": b"6"}),
    "holds 'a/m.ptl'": zipped({"m.ptl": fixture("methods.ptl")}, folder="a/"),
    "in one top folder": zipped(records("methods.ptl"), folder="outer/model/"),
    "zip archive, but not a PyTorch model": zipped({}),
    "compressed in a way": zipped(records("methods.ptl"), compression=zipfile.ZIP_BZIP2),
    "compressed file": gzip.compress(fixture("methods.ptl")),
    "web page": b"\n<!DOCTYPE html><title>Sign in</title>",
    "an operator list, not a model": b"- aten::add.Tensor\n",
    "is not a PyTorch model": b"Some other text\n",
    "version 10, newer than the runtime reads (versions 4 to 9)": with_version(b"K\x0a"),
    "version 3, older than the runtime reads (versions 4 to 9)": with_version(b""),
    "bytecode version 12, newer": flatbuffer_of_tuples([], bytecode_version=12),
    "version 11, newer than the runtime reads (up to 10)": with_record("version", b"11\n"),
    "(file format) version 12, newer": flatbuffer_of_tuples([], operator_version=12),
    "big-endian": with_record("byteorder", b"big"),
    "made for Vulkan": with_class(b"vulkan\nLinearPackedContext"),
    "made for Metal": with_operator("metal_prepack::conv2d_run"),
    "made for NNAPI": with_class(b"_nnapi\nCompilation"),
    "'coreml' delegate": with_class(b"__backends__\ncoreml"),
    "device 'cuda:0'": on_device("cuda:0"),
    "device 'mps:0'": on_device("mps:0"),
    "device 'meta'": fixture("meta.ptl"),
    "sparse tensor": fixture("sparse.ptl"),
    "nested tensor": edited("methods.ptl", "data.pkl", b"_tensor_v2", b"_nested_tensor"),
    "dtype 'Float8_e8m0fnu'": edited("methods.ptl", "data.pkl", b"Long", b"Float8_e8m0fnu"),
    "is not an operator name": with_operator('aten::a");\n<script>'),
    "skips to memo entry 4294967295": with_record("data.pkl", b"\x80\x02Nr\xff\xff\xff\xff."),
    "not a well-formed pickle": with_record("data.pkl", b"\x80\x02\x8d" + b"\xff" * 8),
    "nesting in data.pkl exceeds": with_record("data.pkl", b"\x80\x02N" + b"\x85" * 10**5),
    "nesting in constants.pkl exceeds": with_record("constants.pkl", b"](" * 10**5),
    "nesting in bytecode.pkl exceeds": with_record("bytecode.pkl", b"]" * 2000 + b"a" * 1999),
    "16,384 characters": with_record(
        "data.pkl", b"ctorch.jit._pickle\nrestore_type_tag\n]" + text("a" * 20_000) + b"\x86R."
    ),
    "nesting in the flatbuffer": flatbuffer_of_tuples([[index] for index in range(1001)]),
    "contains itself": flatbuffer_of_tuples([[1]]),
    "or a later value": flatbuffer_of_tuples([[2], [1]]),
}


@pytest.mark.parametrize("cause", CASES)
def test_message(tmp_path, cause):
    assert cause in refusal(tmp_path, CASES[cause])


def test_paths_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("", "is a directory"), ("gone", "does not exist"), ("pipe", "is a pipe")):
        with pytest.raises(InputError, match=cause) as raised:
            read_model(tmp_path / name)
        assert raised.value.file == str(tmp_path / name)


def test_pickle_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    data = with_record("data.pkl", pickle.dumps(MakesFolder(), protocol=2))
    assert "refers to the Python object 'posix.mkdir'" in refusal(tmp_path, data)
    assert not (tmp_path / "made").exists()


def test_zip_bomb(tmp_path):
    data = with_record("data.pkl", bytes(refusals.MAX_RECORD_BYTES + 1))
    assert "'data.pkl' exceeds the limit of 64 MiB" in refusal(tmp_path, data)


def test_record_that_understates_its_size(tmp_path):
    data = bytearray(with_record("data.pkl", bytes(1 << 20)))
    directory_entry = data.rindex(b"model/data.pkl") - 46
    struct.pack_into("<I", data, directory_entry + 24, 100)
    assert "fails its integrity check" in refusal(tmp_path, bytes(data))


def test_huge_zip_directory(tmp_path):
    size = refusals.MAX_DIRECTORY_BYTES + 1
    end = struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, 1, 1, size, 4, 0)
    assert "zip directory exceeds" in refusal(tmp_path, b"PK\3\4" + bytes(size) + end)


def test_table_shared_many_times(tmp_path):
    argument = (*[None] * 1000, ("type", "int"))
    schema = (("arguments", (argument,) * 1001), ("returns", ()))
    data = with_record("bytecode.pkl", pickle.dumps((8, ("f", (), schema)), protocol=2))
    assert "1,000,000 table entries" in refusal(tmp_path, data)


@pytest.mark.parametrize(
    ("module", "limit", "data", "unit"),
    [
        (pickles, "MAX_STEPS", with_record("data.pkl", b"N" * 9000), "pickle instructions"),
        (pickles, "MAX_CONTAINERS", with_record("data.pkl", b"]" * 9000), "containers"),
        (flatbuffer, "MAX_STEPS", flatbuffer_of_tuples([[0] * 100], repeat=100), "fields"),
    ],
    ids=["instructions", "containers", "fields"],
)
def test_work_is_bounded(tmp_path, monkeypatch, module, limit, data, unit):
    monkeypatch.setattr(module, limit, 5000)
    assert f"exceeds the limit of 5,000 {unit}" in refusal(tmp_path, data)
