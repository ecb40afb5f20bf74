"""Calls to try on a model, with torch values: read from `inputs`, bundled in it, or to write."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ptmobile.cases import Case as Case
from ptmobile.cases import Tensor, map_leaves, read_inputs, write_plain
from ptmobile.errors import InputError

_BUNDLED_PREFIX = "get_all_bundled_inputs_for_"
_BUNDLED_INTERFACE = (
    "get_all_bundled_inputs",
    "get_num_bundled_inputs",
    "get_bundled_inputs_functions_and_info",
)
_DTYPES = {
    "BFloat16": torch.bfloat16,
    "Bool": torch.bool,
    "Byte": torch.uint8,
    "Char": torch.int8,
    "ComplexDouble": torch.complex128,
    "ComplexFloat": torch.complex64,
    "ComplexHalf": torch.complex32,
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "Int": torch.int32,
    "Long": torch.int64,
    "Short": torch.int16,
    "UInt16": torch.uint16,
    "UInt32": torch.uint32,
    "UInt64": torch.uint64,
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def read_cases(paths: Sequence[Path]) -> list[Case]:
    """Reads case files. The .npy files that no case refers to make one call of `forward`."""
    return [_with_leaves(case, _to_torch, _to_torch) for case in read_inputs(paths)]


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """Writes the file of a model's PtCasesInfo. Named tuples and mappings become plain ones."""
    plain = []
    for case in cases:
        try:
            plain.append(_with_leaves(case, _from_torch, _result_from_torch))
        except TypeError as error:
            fix = "use dense tensors, numbers, strings and None, in lists, tuples and dicts."
            raise InputError(case.origin, f"a case cannot hold {error}", fix) from error
    write_plain(path, plain)


def methods_with_bundled_inputs(methods: Sequence[str]) -> list[str]:
    """Gives those of a model's methods that torch.utils.bundled_inputs gave inputs to."""
    return [name for name in methods if _BUNDLED_PREFIX + name in methods]


def is_bundled_inputs_getter(method: str) -> bool:
    """Tells whether a method is one that apps call to get at bundled inputs."""
    return method.startswith(_BUNDLED_PREFIX) or method in _BUNDLED_INTERFACE


def bundled_cases(module: torch.jit.ScriptModule) -> list[Case]:
    """Gives a case for each of the model's bundled inputs."""
    torch.manual_seed(0)  # Inputs can be bundled as a recipe for random values.
    return [
        Case(f"bundled input {number} of {method}", method, tuple(args))
        for method in methods_with_bundled_inputs(module._c._method_names())
        for number, args in enumerate(module._c._get_method(_BUNDLED_PREFIX + method)(), 1)
    ]


def _with_leaves(
    case: Case, argument: Callable[[object], object], result: Callable[[object], object]
) -> Case:
    args = tuple(map_leaves(argument, value) for value in case.args)
    return replace(case, args=args, expected=tuple(map_leaves(result, v) for v in case.expected))


def _to_torch(value: object) -> object:
    if not isinstance(value, Tensor):
        return value
    tensor = torch.empty_strided(value.shape, value.strides, dtype=_DTYPES[value.dtype])
    memoryview(_bytes_of(tensor).numpy())[:] = value.data
    return tensor


def _from_torch(value: object) -> object:
    if value is None or isinstance(value, int | float | complex | str):
        return value
    if isinstance(value, torch.device):
        return str(value)
    if not isinstance(value, torch.Tensor):
        raise TypeError(f"a value of type {type(value).__name__}")
    if value.dtype not in _DTYPE_NAMES or value.layout != torch.strided or value.is_nested:
        raise TypeError(f"a {'nested' if value.is_nested else value.layout} {value.dtype} tensor")
    dense = value.detach().cpu().clone()  # This closes gaps, and keeps a layout that has none.
    data = _bytes_of(dense).numpy().tobytes()
    return Tensor(_DTYPE_NAMES[dense.dtype], tuple(dense.shape), dense.stride(), data)


def _result_from_torch(value: object) -> object:
    quantized = isinstance(value, torch.Tensor) and value.is_quantized
    return _from_torch(torch.dequantize(value) if quantized else value)


def _bytes_of(dense: torch.Tensor) -> torch.Tensor:
    return dense.as_strided([dense.numel()], [1]).view(torch.uint8)
