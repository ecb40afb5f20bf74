"""Lists the PyTorch files that a runtime can be made of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dev.indexer.policy import FILES
from ptmobile.catalog.data import any_of
from ptmobile.generate.stubs import backend_defines
from ptmobile.selection.select import Settings

_LEFT_OUT, _NEVER_HOT = any_of(FILES["left_out"]), any_of(FILES["never_hot"])
_VECTOR_KERNEL, _CAN_SKIP = any_of(FILES["vector_kernels"]), any_of(FILES["can_skip"])
_HAS_LOOPS = re.compile(r"AT_DISPATCH_|parallel_for|parallel_reduce")
_ARCHITECTURE_TEST = re.compile(r"^\s*#\s*(el)?if.*(__ARM|__aarch64__|__arm__|__x86_64__)", re.M)
_BACKEND_TEST = re.compile(r"^\s*#\s*(?:el)?if.*(USE_XNNPACK|USE_PYTORCH_QNNPACK)", re.M)


class Sources:
    """Files are named as `#include` finds them: from PyTorch's root, or the generated headers'."""

    def __init__(self, pytorch: Path, generated: Sequence[Path]) -> None:
        self._roots: Sequence[Path] = (pytorch, *generated, pytorch / "aten/src")
        lists: dict[str, Any] = {}
        exec((pytorch / "build_variables.bzl").read_text(encoding="utf-8"), lists)
        names = {name for key in FILES["upstream_lists"] for name in lists[key]} | set(
            FILES["extra"]
        )
        names |= {str(p.relative_to(pytorch)) for g in FILES["globs"] for p in pytorch.glob(g)}
        self.files = sorted(name for name in names if not _LEFT_OUT.search(name))

    def text(self, name: str) -> str:
        path = next((root / name for root in self._roots if (root / name).is_file()), None)
        return path.read_text(encoding="utf-8") if path else ""

    def _with_native_headers(self, name: str) -> str:
        """The file's text, and that of the kernel headers that it includes directly."""
        text = self.text(name)
        headers = re.findall(r"#include <(ATen/native/[^>]*)>", text)
        return text + "".join(self.text(h) for h in headers if not h.endswith("/Intrinsics.h"))

    def differs_by_architecture(self, name: str) -> bool:
        own = self.text(name) if "quantized" in name else self._with_native_headers(name)
        return bool(_ARCHITECTURE_TEST.search(own))

    def differs_by_backend(self, name: str) -> bool:
        tested = set(_BACKEND_TEST.findall(self._with_native_headers(name)))
        return any(line.split()[-1] in tested for line in backend_defines(name, Settings()))

    def is_hot(self, name: str) -> bool:
        """Whether the file holds loops over tensor elements, and so is compiled for speed."""
        if is_vector_kernel(name) or name.endswith(tuple(FILES["always_hot"])):
            return True
        if _NEVER_HOT.search(name):
            return False
        return "/native/" in name and bool(_HAS_LOOPS.search(self.text(name)))


def is_vector_kernel(name: str) -> bool:
    """Whether the file fills dispatch stubs, and so is compiled for one CPU capability."""
    return bool(_VECTOR_KERNEL.search(name))


def can_skip(name: str) -> bool:
    return bool(_CAN_SKIP.search(name))


def stands_alone(name: str) -> bool:
    return name.endswith(tuple(FILES["stand_alone"]))
