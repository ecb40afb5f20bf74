"""What `inputs` means, and how .npy files and case files are read."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ptmobile.cases import Tensor, read_inputs, write_plain
from ptmobile.cases.npy import parse_npy
from ptmobile.errors import InputError

DTYPES = {
    "Bool": "?", "Char": "i1", "Short": "i2", "Int": "i4", "Long": "i8", "Byte": "u1",
    "UInt16": "u2", "UInt32": "u4", "UInt64": "u8", "Half": "f2", "Float": "f4", "Double": "f8",
    "ComplexFloat": "c8", "ComplexDouble": "c16",
}  # fmt: skip
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_numpy(tensor):
    dtype = np.dtype(DTYPES[tensor.dtype])
    strides = [stride * dtype.itemsize for stride in tensor.strides]
    return np.ndarray(tensor.shape, dtype, bytes(tensor.data), strides=strides)


def saved(array, version=None):
    np.lib.format.write_array(file := io.BytesIO(), array, version)
    return file.getvalue()


def with_header(header, data=b"\1\0\2\0"):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        content = saved(np.array(content))
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def numbers(tensors):
    return [as_numpy(tensor).item() for tensor in tensors]


@SEEDED
@given(
    st.tuples(st.sampled_from("<>"), st.sampled_from(list(DTYPES.values()))).flatmap(
        lambda code: arrays.arrays("".join(code), arrays.array_shapes(min_dims=0, min_side=0))
    ),
    st.sampled_from("CF"),
    st.sampled_from([(1, 0), (2, 0), (3, 0)]),
)
def test_an_array_is_what_numpy_saved(array, order, version):
    array = array.copy(order)
    got = as_numpy(parse_npy(saved(array, version), "x.npy"))
    assert (got.shape, got.dtype) == (array.shape, array.dtype.newbyteorder("="))
    assert got.flags.f_contiguous == array.flags.f_contiguous
    np.testing.assert_array_equal(got, array)


@pytest.mark.parametrize(
    "content",
    [
        with_header("{'descr': '<i2', 'fortran_order': False, 'shape': (2L,), }"),
        with_header('{"shape":(2),"fortran_order":False,"descr":"i2"}'),
        with_header("{'descr': 'int16', 'fortran_order': True, 'shape': (2,)}"),
        with_header("{'descr': '=h', 'fortran_order': False, 'shape': (2,)}") + b"more",
    ],
)
def test_arrays_from_other_writers(content):
    assert as_numpy(parse_npy(content, "x.npy")).tolist() == [1, 2]


def test_any_byte_but_zero_is_true():
    content = with_header("{'descr': '|b1', 'fortran_order': False, 'shape': (4,)}")
    assert parse_npy(content, "x.npy").data == b"\1\0\1\0"


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "does not start as one"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (saved(np.zeros(3))[:40], "header is truncated"),
        (saved(np.zeros(3))[:-1], "23 bytes of data out of 24"),
        (saved(np.array(["a"])), "the dtype 'U1'"),
        (saved(np.array([None])), "the dtype 'O'"),
        (saved(np.zeros(1, "f4,f4")), "a structured dtype"),
        (with_header("{'descr': 'i2', 'fortran_order': False, 'shape': (-2,)}"), "malformed"),
        (with_header(f"{{'descr': 'i2', 'fortran_order': False, 'shape': (0, {2**63})}}"), "large"),
    ],
)
def test_bad_arrays(content, phrase):
    with pytest.raises(InputError, match=phrase):
        parse_npy(content, "x.npy")


@SEEDED
@given(st.integers(0, 133), st.binary(max_size=3))
def test_a_damaged_array_is_read_or_refused(place, junk):
    content = saved(np.zeros((2, 3), ">i2"))
    try:
        as_numpy(parse_npy(content[:place] + junk + content[place + 1 :], "x.npy"))
    except InputError as error:
        assert error.file == "x.npy"


def test_arrays_that_no_case_names_are_one_call():
    a, used, b, y = (write(f"{name}.npy", i) for i, name in enumerate(("a", "used", "b", "y")))
    case_file = write("in/c.json", {"method": "other", "args": [{"npy": "../used.npy"}]})
    call, case = read_inputs([a, case_file, used, b], [y])
    assert (call.method, numbers(call.args), numbers(*call.expected)) == ("forward", [0, 2], [3])
    assert (case.method, numbers(case.args), case.expected) == ("other", [1], ())
    with pytest.raises(InputError, match=r"y\.npy: `expected` goes with \.npy arguments"):
        read_inputs([case_file, used], [y])


@pytest.mark.parametrize("roots", [("", "bazel-out/k8/bin/"), ("bazel-out/k8/bin/", "")])
def test_a_case_finds_its_array_whichever_is_generated(roots):
    case_file = write(roots[0] + "app/c.json", {"args": [{"npy": "x.npy"}]})
    array = write(roots[1] + "app/x.npy", 7)
    for [case] in (read_inputs([case_file, array]), read_inputs([case_file], data=[array.parent])):
        assert (case.origin, numbers(case.args)) == ("case 1 of app/c.json", [7])


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ([None, True, 1, 1.0, "é"], [None, True, 1, 1.0, "é"]),
        ({"tuple": [[], {"tuple": []}]}, ([], ())),
        ({"count": 2}, {"count": 2}),
        ({}, {}),
        ({"dict": {"npy": 1}}, {"npy": 1}),
        ({"npy": 1, "tuple": 2}, {"npy": 1, "tuple": 2}),
        ({"dict": [[1, "a"], [2.5, None]]}, {1: "a", 2.5: None}),
        (float("inf"), float("inf")),
        (10**20, 1e20),
    ],
)
def test_values(written, value):
    [case] = read_inputs([write("c.json", {"args": [written], "expected": written, "atol": 0})])
    assert repr((case.args, case.expected, case.atol)) == repr(((value,), (value,), 0.0))
    write_plain(Path("out"), [case])


def test_a_key_may_be_a_tensor():
    write("x.npy", 1)
    [case] = read_inputs([write("c.json", {"args": [{"dict": [[{"npy": "x.npy"}, 0]] * 2}]})])
    assert list(map(type, case.args[0])) == [Tensor, Tensor]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_case_file_as_windows_saves_it(encoding):
    [case] = read_inputs([write("c.json", '{\r\n"args": ["é"]}\r\n'.encode(encoding))])
    assert case.args == ("é",)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"{\n[", "c.json:2: invalid JSON"),
        (b'{"args": ["\xe9"]}', "invalid JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"args": ' + b"[" * 800 + b"{}" + b"]" * 800 + b"}", "nested too deeply"),
        ([], "holds no case"),
        ([{"args": []}, 1], "case 2 is not an object"),
        ({}, "no list of `args`"),
        ({"args": [], "expect": 1}, "unknown key 'expect'"),
        ({"args": [], "method": 1}, "`method` of case 1"),
        ({"args": [], "rtol": -1}, "`rtol` of case 1 is -1"),
        ({"args": [], "atol": None}, "`atol` of case 1 is null"),
        ({"args": [10**400]}, "too large"),
        ({"args": [{"tuple": 1}]}, "is not a value"),
        ({"args": [{"dict": [[[1], 2]]}]}, "is not a value"),
        ({"args": [{"dict": [[1, 2], [1, 3]]}]}, "repeats a key"),
        ({"args": [{"npy": "absent.npy"}]}, "absent.npy: cannot read it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_case_files(content, phrase):
    with pytest.raises(InputError, match=phrase):
        read_inputs([write("c.json", content)])
