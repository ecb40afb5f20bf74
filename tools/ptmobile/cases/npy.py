"""Reads NumPy's .npy files. The interpreter that runs build steps has no NumPy."""

from __future__ import annotations

import array
import math
import re

from ptmobile.cases.case import Tensor
from ptmobile.errors import InputError

# For each dtype: the code that numpy.save writes, which ends in its size, then NumPy's other names.
_SPELLINGS = {
    "Bool": "b1 ? bool",
    "Char": "i1 b int8",
    "Short": "i2 h int16",
    "Int": "i4 i int32",
    "Long": "i8 l q int int64",
    "Byte": "u1 B uint8",
    "UInt16": "u2 H uint16",
    "UInt32": "u4 I uint32",
    "UInt64": "u8 L Q uint64",
    "Half": "f2 e half float16",
    "Float": "f4 f single float32",
    "Double": "f8 d double float float64",
    "ComplexFloat": "c8 F complex64",
    "ComplexDouble": "c16 D complex complex128",
}
_DTYPES = {
    spelling: (dtype, int(spellings.split()[0][1:]))
    for dtype, spellings in _SPELLINGS.items()
    for spelling in spellings.split()
}
# The header is a Python dict. Python 2 wrote an L after each size.
_FIELDS = (
    r"""descr['"]\s*:\s*(?:u?['"]([<>|=]?)([^'"]*)|\[)""",
    r"""fortran_order['"]\s*:\s*(True|False)""",
    r"""shape['"]\s*:\s*\(([0-9\sL,]{0,2000})\)""",
)


def parse_npy(content: bytes, name: str) -> Tensor:
    """An array in Fortran order keeps its strides, as under torch.from_numpy."""

    def refuse(cause: str, fix: str = "write it with numpy.save.") -> InputError:
        return InputError(name, f"this is not an array of numbers in .npy form: {cause}", fix)

    if content.startswith(b"version https://git-lfs"):
        raise refuse("it is a Git LFS pointer", "run `git lfs pull`.")
    if not re.match(rb"\x93NUMPY[\x01-\x03]", content):
        raise refuse("it does not start as one")
    start = 10 if content[6] == 1 else 12
    end = start + int.from_bytes(content[8:start], "little")
    descr, fortran, sizes = (re.search(f, content[start:end].decode("latin-1")) for f in _FIELDS)
    if not (descr and fortran and sizes) or end > len(content):
        raise refuse("its header is truncated or malformed")
    if descr[2] not in _DTYPES:
        found = f"the dtype {descr[2]!r}" if descr[2] else "a structured dtype"
        raise refuse(f"it has {found}", "save booleans, integers, floats or complex numbers.")
    dtype, item_size = _DTYPES[descr[2]]
    shape = tuple(map(int, re.findall("[0-9]+", sizes[1])))

    extents = [max(size, 1) for size in shape]  # Strides count an empty dimension as one.
    if math.prod(extents) * item_size >= 2**63:
        raise refuse("its shape is too large")
    inner = (extents[:d] if fortran[1] == "True" else extents[d + 1 :] for d in range(len(shape)))
    needed = math.prod(shape) * item_size
    data: bytes | memoryview = memoryview(content)[end : end + needed]
    if len(data) < needed:
        raise refuse(f"it is truncated, with {len(data)} bytes of data out of {needed}")
    if dtype == "Bool":
        data = bytes(data).translate(b"\0" + b"\1" * 255)
    elif descr[1] == ">" and item_size > 1:
        width = item_size // 2 if dtype.startswith("Complex") else item_size
        numbers = array.array({2: "H", 4: "I", 8: "Q"}[width], bytes(data))
        numbers.byteswap()
        data = numbers.tobytes()
    return Tensor(dtype, shape, tuple(map(math.prod, inner)), data)
