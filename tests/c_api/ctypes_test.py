"""The C API as another language binds it. The arguments are the library, its header and models."""

import ctypes
import re
import struct
import sys
import threading
import unittest
from ctypes import POINTER, byref, c_bool, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import NamedTuple

from ptmobile.binary import read_objects

LIBRARY, HEADER, MODEL, OTHER = map(Path, sys.argv[1:])
C = ctypes.CDLL(str(LIBRARY.resolve()))
C.ptmobile_last_error.restype = ctypes.c_char_p
NAMES = {
    name: int(number) for name, number in re.findall(r"PTMOBILE_(\w+) = (\d+)", HEADER.read_text())
}


class Failure(Exception):
    pass


class Tensor(NamedTuple):
    dtype: int
    shape: list
    data: bytes


class Description(ctypes.Structure):
    _fields_ = (
        *(("dtype", c_int32), ("contiguous", c_bool), ("rank", c_size_t)),
        *(("shape", POINTER(c_int64)), ("strides", POINTER(c_int64))),
        *(("count", c_int64), ("data", c_void_p)),
    )


class Options(ctypes.Structure):
    _fields_ = (("flags", ctypes.c_uint32), ("names", c_void_p), ("count", c_size_t))


SIZES = {"FLOAT32": 4, "FLOAT64": 8, "FLOAT16": 2, "BFLOAT16": 2, "UINT8": 1, "INT8": 1, "INT16": 2}
SIZES |= {"INT32": 4, "INT64": 8, "BOOL8": 1, "COMPLEX64": 8, "COMPLEX128": 16}
SIZE_OF = {NAMES[name]: size for name, size in SIZES.items()}


def run(function, *arguments):
    if status := getattr(C, f"ptmobile_{function}")(*arguments):
        raise Failure(status, C.ptmobile_last_error().decode())


def get(kind, function, *arguments):
    result = kind()
    run(function, *arguments, byref(result))
    return result


def array(kind, items):
    return (kind * len(items))(*items)


def new(value):
    def make(kind, *arguments):
        return get(c_void_p, f"value_new_{kind}", *arguments)

    def handles(items):
        return array(c_void_p, [new(item) for item in items])

    match value:
        case c_void_p():
            return value
        case None:
            return make("none")
        case bool():
            return make("bool", c_bool(value))
        case int():
            return make("int", c_int64(value))
        case float():
            return make("double", c_double(value))
        case str():
            return make("string", value.encode(), c_size_t(len(value.encode())))
        case Tensor(dtype, shape, data):
            rank, size = c_size_t(len(shape)), c_size_t(len(data))
            return make("tensor", dtype, array(c_int64, shape), rank, data, size)
        case dict():
            return make("dict", handles(value), handles(value.values()), c_size_t(len(value)))
    return make(type(value).__name__, handles(value), c_size_t(len(value)))


def read(handle):
    kind = C.ptmobile_value_kind(handle)
    for name, number in {"bool": c_bool, "int": c_int64, "double": c_double}.items():
        if kind == NAMES[name.upper()]:
            return get(number, f"value_get_{name}", handle).value
    if kind == NAMES["NONE"]:
        return None
    if kind == NAMES["STRING"]:
        size = get(c_size_t, "value_get_string", handle, byref(data := c_void_p()))
        return ctypes.string_at(data, size.value).decode()
    if kind == NAMES["TENSOR"]:
        tensor = get(Description, "value_get_tensor", handle)
        data = ctypes.create_string_buffer(tensor.count * SIZE_OF[tensor.dtype])
        run("value_copy_tensor", handle, tensor.dtype, data, c_size_t(len(data)))
        return Tensor(tensor.dtype, tensor.shape[: tensor.rank], data.raw)

    def parts(part):
        count = get(c_size_t, "value_get_count", handle).value
        return [read(get(c_void_p, f"value_get_{part}", handle, c_size_t(i))) for i in range(count)]

    if kind == NAMES["DICT"]:
        return dict(zip(parts("key"), parts("item"), strict=True))
    return parts("item") if kind == NAMES["LIST"] else tuple(parts("item"))


class CtypesTest(unittest.TestCase):
    def setUp(self):
        names = array(ctypes.c_char_p, [b"note.txt", b"absent.txt"])
        options = Options(0, ctypes.addressof(names), len(names))
        self.model = get(c_void_p, "model_from_file", bytes(MODEL), byref(options))
        self.addCleanup(C.ptmobile_model_free, self.model)

    def call(self, method, *arguments, cancellation=None):
        handles = array(c_void_p, [new(argument) for argument in arguments])
        given = (method.encode(), handles, c_size_t(len(handles)), cancellation)
        return get(c_void_p, "model_call", self.model, *given)

    def assert_fails(self, status, text, *call, **options):
        with self.assertRaises(Failure) as raised:
            self.call(*call, **options)
        self.assertEqual(raised.exception.args[0], NAMES[status], raised.exception)
        self.assertIn(text, raised.exception.args[1])

    def test_the_library_exports_the_functions_of_the_header_and_nothing_else(self):
        (library,) = read_objects(LIBRARY)
        declared = re.findall(r"^PTMOBILE_API .*? (ptmobile_\w+)\(", HEADER.read_text(), re.M)
        self.assertCountEqual([x.name for x in library.symbols() if x.defined], declared)

    def test_every_kind_of_value_comes_back_as_it_went(self):
        tensors = [Tensor(code, [2, 1], b"\1" * 2 * size) for code, size in SIZE_OF.items()]
        tensors += [Tensor(NAMES["INT8"], [], b"\7"), Tensor(NAMES["FLOAT32"], [0, 3], b"")]
        leaves = [None, True, -(2**63), 0.1, "", "naïve\0\U0001f600", *tensors]
        containers = [(), [], {}, [True], [1, 2], [0.5], tensors, [1, None, "a"], tuple(leaves)]
        containers += [{"b": [1], "a": [2]}, {2: ("x", {}), -1: ("y", {})}]
        for value in leaves + containers:
            self.assertEqual(repr(read(self.call("forward", value))), repr(value))

    def test_containers_take_the_types_that_the_method_declares(self):
        for given in [([], {}, ([], {})), ([0.5], {"a": [None, 1], "b": []}, ([True], {1: "x"}))]:
            self.assertEqual(read(self.call("typed", *given)), given)
        self.assert_fails("INVALID_ARGUMENT", "a list holds an int", "typed", [1], {}, ([], {}))
        self.assert_fails("INVALID_ARGUMENT", "a dict holds an int", "typed", [], {1: []}, ([], {}))
        self.assert_fails("FAILED", "gains", "typed", "text", {}, ([], {}))
        self.assert_fails("FAILED", "'table' is missing", "typed", [])

    def test_a_dict_has_distinct_keys_of_one_kind(self):
        self.assert_fails("INVALID_ARGUMENT", "all strings or all ints", "forward", {1: 1, "a": 1})
        self.assert_fails("INVALID_ARGUMENT", "one is a double", "forward", {0.5: 1})
        twice = array(c_void_p, [new(1), new(1)])
        repeated = get(c_void_p, "value_new_dict", twice, twice, c_size_t(2))
        self.assert_fails("INVALID_ARGUMENT", "the same key twice", "forward", repeated)

    def test_a_strided_tensor_passes_without_a_copy(self):
        memory = array(c_int32, range(6))
        layout = (array(c_int64, [3, 2]), array(c_int64, [1, 3]), c_size_t(2))
        buffer = (memory, c_size_t(24), None, None)
        lent = get(c_void_p, "value_wrap_tensor", NAMES["INT32"], *layout, *buffer)
        result = self.call("forward", lent)

        tensor = get(Description, "value_get_tensor", result)
        self.assertEqual(tensor.data, ctypes.addressof(memory))
        self.assertEqual((tensor.contiguous, tensor.strides[:2]), (False, [1, 3]))
        self.assertEqual(struct.unpack("6i", read(result).data), (0, 3, 1, 4, 2, 5))

    def test_a_negative_or_conjugate_view_has_the_values_that_it_stands_for(self):
        forms, views = ["2f", "2h", "4f", "4f", "4f"], read(self.call("lazy_views"))
        self.assertEqual(
            [struct.unpack(form, view.data) for form, view in zip(forms, views, strict=True)],
            [(-1.5, 2), (-1, 300), (-1, -2, -3, 4), (1, -2, 3, 4), (-1, 2, -3, -4)],
        )

    def test_a_result_that_c_lacks_is_an_error(self):
        self.assert_fails("UNSUPPORTED", "keys of type Double", "float_keys")
        self.assert_fails("UNSUPPORTED", "dtype Float8_e5m2", "float8")

    def test_each_thread_has_its_own_message(self):
        self.assert_fails("FAILED", "the first", "fail", "the first")
        thread = threading.Thread(target=C.ptmobile_set_thread_count, args=[0])
        thread.start()
        thread.join()
        self.assertIn(b"the first", C.ptmobile_last_error())

    def test_another_thread_cancels_a_loop(self):
        cancellation = get(c_void_p, "cancellation_new")
        threading.Timer(0.05, C.ptmobile_cancel, [cancellation]).start()
        self.assert_fails("CANCELLED", "idle_loop", "idle_loop", 2**62, cancellation=cancellation)
        self.assertEqual(read(self.call("idle_loop", 5)), 4)

    def test_extra_files_and_missing_operators(self):
        self.assertEqual(read(get(c_void_p, "model_extra_files", self.model)), {"note.txt": "a\0b"})
        data = OTHER.read_bytes()
        missing = get(c_void_p, "missing_operators_of_memory", data, c_size_t(len(data)))
        self.assertIn("aten::lstm.input", read(missing))
        self.assertEqual(read(get(c_void_p, "missing_operators_of_file", bytes(MODEL))), [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
