"""What a model needs from the runtime."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal

Format = Literal["zip", "flatbuffer", "torchscript"]
# A constant integer or string, or None for what chooses nothing. A device is its name.
Argument = int | str | None
UNKNOWN = "?"
# How many arguments a call passes, if the file says so, and the last of them, as far as known.
Call = tuple[int | None, tuple[Argument, ...]]


@dataclass(frozen=True)
class ModelInfo:
    """The facts of one model file.

    Attributes:
        format: "torchscript" is a `torch.jit.save` archive, which has no bytecode.
        bytecode_version: None for "torchscript".
        operator_version: what the loader compares with each upgrader's range of versions.
        methods: the top module's, sorted.
        operators: each name, with the largest number of arguments that any call specifies. That
            is None before bytecode 6 and for operators with a variable number. For "torchscript"
            it is always None, and names have no overload.
        classes: custom C++ classes, such as "xnnpack.Conv2dOpContext".
        dtypes: the c10::ScalarType names of stored tensors.
        features: which of "quantized", "conjugate", "negative" and "requires_grad" hold for some
            stored tensor, and "float16_weights" if a layer was packed in float16.
        shorter_calls: the smallest number of arguments, for an operator whose calls differ in it.
        calls: the distinct calls of each operator in the bytecode.
        named_dtypes: those that complex constants and TorchScript source ask for.
        numbers: the integer constants and attributes that are small enough to stand for a dtype.
    """

    format: Format
    bytecode_version: int | None
    operator_version: int
    methods: tuple[str, ...]
    operators: Mapping[str, int | None]
    classes: frozenset[str]
    dtypes: frozenset[str]
    features: frozenset[str]
    shorter_calls: Mapping[str, int]
    calls: Mapping[str, Set[Call]] = field(default_factory=dict, compare=False)
    named_dtypes: frozenset[str] = frozenset()
    numbers: frozenset[int] = field(default=frozenset(), compare=False)
