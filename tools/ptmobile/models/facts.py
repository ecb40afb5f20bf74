"""Collects what the readers find, and refuses what the CPU runtime cannot load."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence

from ptmobile.catalog.data import POLICY, PYTORCH_RELEASE
from ptmobile.catalog.names import SCALAR_TYPES, is_operator_name, quoted
from ptmobile.models.info import Call, Format, ModelInfo
from ptmobile.models.refusals import (
    MAX_NAMES,
    MAX_TYPE_LENGTH,
    USE_SUPPORTED_RELEASE,
    ModelError,
    damaged,
    over_limit,
)

_FIRST_BYTECODE, _LAST_BYTECODE = POLICY["formats"]["bytecode_versions"]
_MAX_OPERATOR_VERSION = POLICY["formats"]["newest_operator_version"]

_CUSTOM_CLASS = re.compile(r"__torch__\.torch\.classes\.(\w+\.\w+)", re.ASCII)
# What stands in a type beside the names of types: custom classes, and a NamedTuple's definition.
# The loader takes a NamedTuple from a module of `torch` for a custom class, and fails.
_NOT_A_TYPE = re.compile(
    rf"{_CUSTOM_CLASS.pattern}|__torch__\.(?!torch\.)[\w.]++\[NamedTuple|(?<!\w)\[\w++,"
)
_TYPE_NAMES = frozenset(POLICY["formats"]["type_names"])
_USE_PLAIN_TYPES = (
    "Use a plain Tuple for a NamedTuple or a class there, None for an empty tuple, and an Optional "
    'for a Union. Or load the torch.jit.save file, in a pt_selective_library with runtime = "jit".'
)
# The namespaces of the classes and operators that a conversion for an accelerator leaves.
_ACCELERATORS = {
    "vulkan": "Vulkan",
    "vulkan_prepack": "Vulkan",
    "vulkan_quantized_prepack": "Vulkan",
    "metal": "Metal",
    "metal_prepack": "Metal",
    "metal_prepack_unet": "Metal",
    "_nnapi": "NNAPI",
}


def check_bytecode_version(version: int) -> None:
    first, last = _FIRST_BYTECODE, _LAST_BYTECODE
    if not first <= version <= last:
        raise ModelError(
            f"has bytecode version {version}, {'older' if version < first else 'newer'} than the "
            f"runtime reads (versions {first} to {last})",
            USE_SUPPORTED_RELEASE,
        )


def check_operator_version(version: int) -> None:
    if version > _MAX_OPERATOR_VERSION:
        raise ModelError(
            f"has operator (file format) version {version}, newer than the runtime reads "
            f"(up to {_MAX_OPERATOR_VERSION})",
            USE_SUPPORTED_RELEASE,
        )


def _check_length(name: str) -> None:
    if len(name) > MAX_TYPE_LENGTH:
        raise over_limit(f"the name {quoted(name)}", f"{MAX_TYPE_LENGTH:,} characters")


class Facts:
    """A ModelInfo in the making."""

    def __init__(self) -> None:
        self.features: set[str] = set()
        self.calls: dict[str, set[Call]] = {}
        self.named_dtypes: set[str] = set()
        self._numbers: set[int] = set()
        self._operators: dict[str, int | None] = {}
        self._fewest: dict[str, int] = {}
        self._classes: set[str] = set()
        self._dtypes: set[str] = set()
        self._types: dict[str, set[str]] = {}  # with the names that the loader does not know
        self._class_arguments: dict[str, str] = {}  # of each class's `forward`
        self._methods: set[tuple[str, str]] = set()

    def add_operator(
        self, name: str, overload: str = "", arguments: int = -1
    ) -> tuple[str, int | None]:
        """Gives the whole name, and the number of arguments unless it is negative."""
        if overload:
            name = f"{name}.{overload}"
        if not is_operator_name(name):
            raise damaged(f"{quoted(name)} is not an operator name")
        most = self._operators.setdefault(name, None)
        if arguments >= 0:
            self._operators[name] = max(arguments, most or 0)
            self._fewest[name] = min(arguments, self._fewest.get(name, arguments))
        self._check_count()
        return name, arguments if arguments >= 0 else None

    def add_type(self, annotation: str, parsed: bool = False, defined: Container[str] = ()) -> None:
        """Notes the custom classes in a type.

        `parsed` says that the lite loader must parse it, and knows the NamedTuples in `defined`.
        """
        _check_length(annotation)
        if annotation not in self._types:
            self.add_classes_in(annotation)
            names = re.findall(r"[^][, ]+", _NOT_A_TYPE.sub("", annotation))
            self._types[annotation] = set(names) - _TYPE_NAMES
        for name in sorted(self._types[annotation]) if parsed else ():
            if name not in defined:
                raise ModelError(
                    f"uses the type {quoted(annotation)}, in which the lite interpreter cannot "
                    f"read {quoted(name)}",
                    _USE_PLAIN_TYPES,
                )

    def add_object(self, name: str, holds_floats: bool = False) -> None:
        """`holds_floats` says that its state starts with a tensor that is not quantized."""
        self.add_type(name)
        if holds_floats and name.endswith(".classes.quantized.LinearPackedParamsBase"):
            self.features.add("float16_weights")

    def add_numbers(self, values: Iterable[object]) -> None:
        self._numbers.update(v for v in values if type(v) is int and 0 <= v < len(SCALAR_TYPES))

    def add_complex(self) -> None:
        self.named_dtypes.update(("ComplexDouble", "ComplexFloat"))

    def add_classes_in(self, code: str) -> None:
        for match in _CUSTOM_CLASS.finditer(code):
            _check_length(match[1])
            self._classes.add(match[1])
            self._check_count()

    def add_function(self, qualified_name: str, arguments: Sequence[str] = ()) -> None:
        """The first argument's type is the class as the data names it, which saving can rename."""
        _check_length(qualified_name)
        owner, _, name = qualified_name.rpartition(".")
        owner = arguments[0] if arguments else owner
        self._methods.add((owner, name))
        for argument in arguments[1:] if name == "forward" else ():
            if argument.startswith("__torch__.") and not _CUSTOM_CLASS.match(argument):
                self._class_arguments[owner] = argument
        self._check_count()

    def add_dtype(self, dtype: str) -> None:
        if dtype not in SCALAR_TYPES:
            raise ModelError(
                f"holds a tensor of dtype {quoted(dtype)}, which {PYTORCH_RELEASE} does not have",
                "Convert it to a dtype such as float32 or uint8, and export the model again.",
            )
        self._dtypes.add(dtype)
        if dtype.startswith(("QInt", "QUInt")):
            self.features.add("quantized")

    def finish(
        self, format: Format, bytecode_version: int | None, operator_version: int, top_class: str
    ) -> ModelInfo:
        self._check_backend()
        if argument := self._class_arguments.get(top_class):
            cause = f"has a forward that takes a {quoted(argument)}, which no caller can make"
            raise ModelError(f"{cause} for the lite interpreter", _USE_PLAIN_TYPES)
        return ModelInfo(
            format=format,
            bytecode_version=bytecode_version,
            operator_version=operator_version,
            methods=tuple(sorted(name for owner, name in self._methods if owner == top_class)),
            operators=dict(sorted(self._operators.items())),
            classes=frozenset(self._classes),
            dtypes=frozenset(self._dtypes),
            features=frozenset(self.features),
            shorter_calls={op: n for op, n in self._fewest.items() if n != self._operators[op]},
            calls=self.calls,
            named_dtypes=frozenset(self.named_dtypes),
            numbers=frozenset(self._numbers),
        )

    def _check_count(self) -> None:
        if len(self._operators) + len(self._classes) + len(self._methods) > MAX_NAMES:
            raise over_limit("its code", f"{MAX_NAMES:,} operators, classes and methods")

    def _check_backend(self) -> None:
        for name in sorted(self._classes) + sorted(self._operators):
            namespace, _, rest = name.replace("::", ".").partition(".")
            if namespace == "__backends__":
                raise ModelError(
                    f"was lowered to the {quoted(rest)} delegate; the runtime has only the CPU",
                    "Export the model as it was before `to_backend`.",
                )
            if namespace in _ACCELERATORS:
                raise ModelError(
                    f"was made for {_ACCELERATORS[namespace]} (it uses {quoted(name)}); the "
                    "runtime has only the CPU",
                    "Export the unconverted model, with optimize_for_mobile(model, backend='cpu').",
                )
