"""Each kind of file that the runtime cannot load gets its own message."""

import gzip
import os
import pickle
import struct
import zipfile

import pytest
from model_files import (
    code_table,
    edited,
    fixture,
    flatbuffer_of_tuples,
    read_bytes,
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


def with_entry(path):
    own = {f"model/{record}": data for record, data in records("methods.ptl").items()}
    return zipped(own | {path: b"3"}, folder="")


def with_types(arguments=(), returns=(), **tables):
    def rows(types):
        return tuple((("name", "x"), ("type", name)) for name in types)

    schema = (("arguments", rows(["__torch__.Methods", *arguments])), ("returns", rows(returns)))
    function = ("__torch__.Methods.forward", code_table(**tables), schema)
    return with_record("bytecode.pkl", pickle.dumps((8, function), protocol=2))


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"
CASES = {
    "is empty": b"",
    "it has only a few bytes": b"PK",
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
    'pt_mobile_model(name = "model_mobile", src = "model.ptl")': zipped(
        {"archive_format": b"pt2", "archive_version": b"0"}
    ),
    "(.pt2) archive": zipped({"serialized_exported_program.json": b"{}"}, folder=""),
    "torch.package": zipped({".data/extern_modules": b"", ".data/version": b"6"}),
    "a zip archive that holds a model": zipped({"m.ptl": fixture("methods.ptl")}, folder="a/"),
    "in one top folder": zipped(records("methods.ptl"), folder="outer/model/"),
    "'__MACOSX/._model' outside its top folder": with_entry("__MACOSX/._model"),
    "'notes.txt' outside its top folder": with_entry("notes.txt"),
    "'model/version' twice": with_entry("model/versioX").replace(b"versioX", b"version"),
    "a member of the enum '__torch__.Color'": with_record(
        "data.pkl", b"\x80\x02c__torch__\nColor\nK\1R."
    ),
    "forward that takes a '__torch__.Pair'": with_types(arguments=["__torch__.Pair"]),
    "an operator or a constant that it does not list": with_types(instructions=(("OP", 0, 0),)),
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


PAIR = "__torch__.Pair[NamedTuple, [[a, Tensor],[b, List[int]]]]"


@pytest.mark.parametrize(
    ("tables", "culprit"),
    [
        ({"returns": ["List[__torch__.Pair]"], "types": (PAIR,)}, "__torch__.Pair"),
        ({"returns": ["Optional[__torch__.Pair]"]}, "__torch__.Pair"),
        ({"returns": ["Tuple[()]"]}, "()"),
        ({"arguments": ["List[Union[int, str]]"]}, "Union"),
        ({"arguments": ["Future[int]"]}, "Future"),
        ({"types": ("Union[int, str]",)}, "Union"),
        ({"types": ("List[__torch__.Pair]", PAIR)}, "__torch__.Pair"),
        ({"types": (PAIR.replace("Pair", "torch.nn.Packed"),)}, "NamedTuple"),
        ({"types": (PAIR, "List[__torch__.Pair]", f"Dict[str,{PAIR}]")}, None),
        ({"returns": ["__torch__.Pair"], "arguments": ["Union[int, Tensor]"]}, None),
        ({"arguments": ["Dict[str, Optional[__torch__.torch.classes.my.Queue]]"]}, None),
    ],
)
def test_types_that_the_lite_loader_parses(tmp_path, tables, culprit):
    if culprit:
        assert f"cannot read '{culprit}'" in refusal(tmp_path, with_types(**tables))
    else:
        assert read_bytes(tmp_path, with_types(**tables)).methods == ("forward",)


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
