"""Indexes XNNPACK and QNNPACK for one architecture.

XNNPACK's operators are compiled, like PyTorch. Its microkernels, some of them assembly, call
nothing but tables, so their text says all that is needed. QNNPACK's one initialiser refers to every
microkernel, so it is a single node.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from dev.indexer.compiler import Compiler, Unit
from ptmobile.catalog import index
from ptmobile.catalog.index import Backends, Definition, File

QNNPACK_ROOT = "aten/src/ATen/native/quantized/cpu/qnnpack"

_OPERATOR_GLOBS = (
    "src/*.c",
    "src/configs/*.c",
    "src/enums/*.c",
    "src/operators/*.c",
    "src/reference/*.cc",
    "src/subgraph/*.c",
)
# XNNPACK's lists of microkernels, and the set of flags that each is compiled with.
_ARM = {"scalar": "backend", "neon": "backend", "neondot": "neondot"}
_MICROKERNELS = {
    "x86_64": {
        **dict.fromkeys(("scalar", "sse", "sse2"), "backend"),
        **{isa: isa for isa in ("ssse3", "sse41", "avx", "f16c", "fma3", "avx2")},
        **{isa: isa for isa in ("avx512f", "avx512skx", "avx512vnni")},
    },
    "arm64": {
        **_ARM,
        **dict.fromkeys(("neonfp16", "neonfma", "neonv8"), "backend"),
        **dict.fromkeys(("neon_aarch64", "neonfma_aarch64"), "backend"),
        "neondot_aarch64": "neondot",
        "neoni8mm": "neoni8mm",
        "aarch64": "assembly",
    },
    "armv7": {
        **_ARM,
        **{isa: isa for isa in ("neonfp16", "neonfma", "neonv8")},
        "armsimd32": "backend",
        "aarch32": "assembly",
    },
}
_AVX512_CONVOLUTION = re.compile(r"src/f32-igemm/.*-avx512f-")
_QNNPACK_FLAGS = {".c": "qnnpack", ".cc": "qnnpack_cxx", ".S": "qnnpack_assembly"}
_QNNPACK_COMMON = ("INIT_SRCS", "EXEC_SRCS", "SCALAR_UKERNELS")
_QNNPACK_LISTS = {
    "x86_64": ("X86_SSE2_UKERNELS",),
    "arm64": ("ARM_NEON_UKERNELS", "AARCH64_ASM_UKERNELS"),
    "armv7": ("ARM_NEON_UKERNELS", "AARCH32_ASM_UKERNELS"),
}
_DEFINES = re.compile(r"^(?:BEGIN_FUNCTION |(?!extern)\w[\w ]* )(xnn_\w+)\s*(?:[(\[]|$)", re.M)
_TABLES = re.compile(r"\bxnn_table_\w+")


def index_backends(architecture: str, xnnpack: Path, pytorch: Path, compiler: Compiler) -> Backends:
    """QNNPACK, and all that can be reached from XNNPACK's operators and configs."""
    files: dict[str, File] = {}
    nodes: dict[str, list[Definition]] = {}

    names = sorted(str(p.relative_to(xnnpack)) for g in _OPERATOR_GLOBS for p in xnnpack.glob(g))
    units = [_unit(name, architecture, xnnpack) for name in names]
    for name, summary in zip(names, compiler.summarise(units), strict=True):
        files[name] = File("backend_cxx" if name.endswith(".cc") else "backend")
        for symbol, reach in summary["symbols"].items():
            nodes[symbol] = [Definition(name, reach["calls"])]
    used = [index.QNNPACK, *nodes]

    for name, flags in _microkernels(architecture, xnnpack):
        text = (xnnpack / name).read_text(encoding="utf-8")
        files[name] = File(flags)
        for symbol in _DEFINES.findall(text):
            tables = sorted(set(_TABLES.findall(text)) - {symbol})
            nodes.setdefault(symbol, [Definition(name, tables)])

    qnnpack = list(_qnnpack_files(architecture, pytorch))
    for name in qnnpack:
        files[name] = File(_QNNPACK_FLAGS[Path(name).suffix])
    nodes[index.QNNPACK] = [Definition(name) for name in qnnpack]
    reached = Backends(files, nodes).reach(used)
    kept = {
        name: [Definition(d.file, [c for c in d.calls if c in reached]) for d in nodes[name]]
        for name in reached
    }
    return Backends({d.file: files[d.file] for found in kept.values() for d in found}, kept)


def _unit(name: str, architecture: str, xnnpack: Path) -> Unit:
    return Unit(
        name,
        architecture,
        text=f'#include "runtime/stubs/xnnpack_config.h"\n#include <{name}>\n',
        included=(xnnpack / name).read_text(encoding="utf-8"),
        language="c++" if name.endswith(".cc") else "c",
        uses_prelude=False,
    )


def _microkernels(architecture: str, xnnpack: Path) -> Iterator[tuple[str, str]]:
    for table in sorted(xnnpack.glob("src/tables/*.c")):
        yield str(table.relative_to(xnnpack)), "backend"
    for isa, flags in _MICROKERNELS[architecture].items():
        listing = (xnnpack / f"cmake/gen/{isa}_microkernels.cmake").read_text(encoding="utf-8")
        for name in re.findall(r"src/[\w./-]+", listing):
            yield name, "avx512f_convolutions" if _AVX512_CONVOLUTION.match(name) else flags


def _qnnpack_files(architecture: str, pytorch: Path) -> Iterator[str]:
    listing = (pytorch / QNNPACK_ROOT / "CMakeLists.txt").read_text(encoding="utf-8")
    yield f"{QNNPACK_ROOT}/deps/clog/src/clog.c"
    for name in _QNNPACK_COMMON + _QNNPACK_LISTS[architecture]:
        for body in re.findall(rf"set\(PYTORCH_QNNPACK_{name}\s([^)]*)\)", listing):
            # Its half-precision and float kernels serve only its own benchmarks.
            yield from (
                f"{QNNPACK_ROOT}/{f}" for f in body.split() if not re.search("/[hs]gemm/", f)
            )
