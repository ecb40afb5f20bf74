"""Collects what the readers find, and refuses what the CPU runtime cannot load."""

from __future__ import annotations

import re

from ptmobile.catalog.data import POLICY, PYTORCH_RELEASE
from ptmobile.catalog.names import SCALAR_TYPES, is_operator_name, quoted
from ptmobile.models.info import Format, ModelInfo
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
        self._operators: dict[str, int | None] = {}
        self._fewest: dict[str, int] = {}
        self._classes: set[str] = set()
        self._dtypes: set[str] = set()
        self._types: set[str] = set()
        self._methods: set[tuple[str, str]] = set()

    def add_operator(self, name: str, overload: str = "", arguments: int | None = None) -> None:
        """A negative number of arguments means that none was recorded."""
        if overload:
            name = f"{name}.{overload}"
        if not is_operator_name(name):
            raise damaged(f"{quoted(name)} is not an operator name")
        most = self._operators.setdefault(name, None)
        if arguments is not None and arguments >= 0:
            self._operators[name] = max(arguments, most or 0)
            self._fewest[name] = min(arguments, self._fewest.get(name, arguments))
        self._check_count()

    def add_type(self, annotation: str) -> None:
        """Notes the custom classes in a type such as `List[__torch__.torch.classes.a.B]`."""
        _check_length(annotation)
        if annotation not in self._types:
            self._types.add(annotation)
            self.add_classes_in(annotation)

    def add_classes_in(self, code: str) -> None:
        for match in _CUSTOM_CLASS.finditer(code):
            _check_length(match[1])
            self._classes.add(match[1])
            self._check_count()

    def add_function(self, qualified_name: str, self_type: str | None = None) -> None:
        """`self_type` is the class as the data names it; saving can rename it there alone."""
        _check_length(qualified_name)
        owner, _, name = qualified_name.rpartition(".")
        self._methods.add((self_type or owner, name))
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
