"""Lists the PyTorch files that a runtime can be made of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_UPSTREAM_LISTS = (
    "aten_cpu_source_non_codegen_list",
    "aten_native_source_non_codegen_list",
    "jit_core_sources",
    "libtorch_lite_cmake_sources",
)
_GLOBS = (
    "aten/src/ATen/native/cpu/*.cpp",
    "aten/src/ATen/native/quantized/cpu/kernels/*.cpp",
    "c10/core/*.cpp",
    "c10/core/impl/*.cpp",
    "c10/mobile/*.cpp",
    "c10/util/*.cpp",
    "caffe2/utils/threadpool/*.c*",
)
_EXTRA = (
    # PyTorch's own mobile build lacks these four, so conjugate views and two operators fail there.
    "aten/src/ATen/ConjugateFallback.cpp",
    "aten/src/ATen/native/NegateFallback.cpp",
    "aten/src/ATen/native/quantized/cpu/qdropout.cpp",
    "aten/src/ATen/native/quantized/qconv_unpack.cpp",
    "caffe2/perfkernels/embedding_lookup_idx.cc",
    "caffe2/serialize/crc.cc",
    "caffe2/serialize/file_adapter.cc",
    "caffe2/serialize/inline_container.cc",
    "caffe2/serialize/istream_adapter.cc",
    "caffe2/serialize/read_adapter_interface.cc",
    "torch/csrc/jit/serialization/pickle.cpp",
    # Generated.
    "ATen/CompositeViewCopyKernels.cpp",
    "ATen/Functions.cpp",
    "ATen/UfuncCPUKernel_add.cpp",
    "ATen/UfuncCPU_add.cpp",
    "ATen/core/ATenOpList.cpp",
    "ATen/core/TensorMethods.cpp",
)
# Code that the lite interpreter never runs. A reference to it links to a function that throws.
_LEFT_OUT = re.compile(
    r"torch/csrc/autograd/(?!(variable|autograd_meta|forward_grad)\.cpp)"
    r"|torch/csrc/(profiler|jit/backends)/"
    r"|ATen/(DLConvertor|FunctionalInverses|FunctionalizeFallbackKernel|ParallelOpenMP)\.cpp"
    r"|ATen/(vulkan|metal)/|/(pthreadpool|pthreadpool_impl)\.cc|/(signal_handler|LeftRight)\.cpp"
)
# These compile only without the operator declarations that the prelude brings.
_STANDS_ALONE = (
    "ATen/UfuncCPU_add.cpp",
    "ATen/core/TensorMethods.cpp",
    "native/PixelShuffle.cpp",
    "native/TensorTransformations.cpp",
)
# Its XNNPACK path builds a graph on every call, only to take a mean that ATen takes as fast, and
# links most of XNNPACK to do so.
_WITHOUT_BACKENDS = ("native/AdaptiveAveragePooling.cpp",)
_VECTOR_KERNEL = re.compile(r"native/cpu/|quantized/cpu/kernels/|UfuncCPUKernel")
# The files of many kernels that compile with runtime/stubs/skip.h.
_CAN_SKIP = re.compile(
    r"native/cpu/(Activation|(BinaryOps|Index|ReduceOps|ScatterGather|Sorting|TensorCompare|UnaryOps)"
    r"Kernel)"
)
_HAS_LOOPS = re.compile(r"AT_DISPATCH_|parallel_for|parallel_reduce")
_ALWAYS_HOT = ("BlasKernel.cpp", "crc.cc", "embedding_lookup_idx.cc", "AffineQuantizerBase.cpp")
# These switch on dtypes, but leave the work that takes time to kernels in other files.
_NEVER_HOT = re.compile(
    r"ATen/native/(BinaryOps|Fill|ReduceOps|Resize|Scalar|UnaryOps"
    r"|Tensor(Conversions|Factories|Shape))\.cpp"
)
_ARCHITECTURE_TEST = re.compile(r"^\s*#\s*(el)?if.*(__ARM|__aarch64__|__arm__|__x86_64__)", re.M)
_BACKEND_TEST = re.compile(r"^\s*#\s*(el)?if.*USE_(XNNPACK|PYTORCH_QNNPACK)", re.M)


class Sources:
    """Files are named as `#include` finds them: from PyTorch's root, or the generated headers'."""

    def __init__(self, pytorch: Path, generated: Sequence[Path], project: Path) -> None:
        self._roots: Sequence[Path] = (pytorch, *generated, pytorch / "aten/src", project)
        self._project = project
        lists: dict[str, Any] = {}
        exec((pytorch / "build_variables.bzl").read_text(encoding="utf-8"), lists)
        names = {name for key in _UPSTREAM_LISTS for name in lists[key]} | set(_EXTRA)
        names |= {str(p.relative_to(pytorch)) for glob in _GLOBS for p in pytorch.glob(glob)}
        self.files = sorted(name for name in names if not _LEFT_OUT.search(name))

    def own(self, section: str = "") -> list[str]:
        """Our own files, for every runtime or for those with a section."""
        folder = Path("runtime", section)
        return sorted(str(folder / path.name) for path in (self._project / folder).glob("*.cc"))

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
        if withholds_backends(name):
            return False
        return bool(_BACKEND_TEST.search(self._with_native_headers(name)))

    def is_hot(self, name: str) -> bool:
        """Whether the file holds loops over tensor elements, and so is compiled for speed."""
        if is_vector_kernel(name) or name.endswith(_ALWAYS_HOT):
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
    return name.endswith(_STANDS_ALONE)


def is_own(name: str) -> bool:
    """Whether it is one of our files, all of which a runtime starts from."""
    return name.startswith("runtime/")


def withholds_backends(name: str) -> bool:
    return name.endswith(_WITHOUT_BACKENDS)
