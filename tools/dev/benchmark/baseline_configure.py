"""Configures PyTorch's own lite build, with the compiler and sysroot that ours uses."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from bootstrap import pins
from dev.benchmark import process
from dev.benchmark.bazel import Bazel

# As PyTorch's scripts/build_mobile.sh does, and with nothing that the host might happen to have.
_UNUSED = (
    "CCACHE",
    "CUDA",
    "DISTRIBUTED",
    "GFLAGS",
    "GLOO",
    "ITT",
    "KINETO",
    "LITE_INTERPRETER_PROFILER",
    "MKLDNN",
    "MPI",
    "NNPACK",
    "NUMPY",
    "OPENMP",
    "ROCM",
    "TENSORPIPE",
    "XPU",
)
_OPTIONS = {
    "BUILD_BINARY": "OFF",
    "BUILD_CUSTOM_PROTOBUF": "OFF",
    "BUILD_LITE_INTERPRETER": "ON",
    "BUILD_SHARED_LIBS": "OFF",
    "BUILD_TEST": "OFF",
    "CMAKE_BUILD_TYPE": "Release",
    # CMake 4 refuses the older submodules without this.
    "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
    # A mobile build then compiles Eigen's BLAS, which PyTorch's Android libraries have.
    "USE_BLAS": "ON",
} | {f"USE_{feature}": "OFF" for feature in _UNUSED}


def environment() -> dict[str, str]:
    """For CMake, and for Ninja, which may run it again. The user's flags stay out."""
    unwanted = ("ASMFLAGS", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PYTHONHOME", "PYTHONPATH")
    kept = {name: value for name, value in os.environ.items() if name not in unwanted}
    # The pinned Python is in one of Bazel's repositories, which nothing else may write to.
    return kept | {"BUILD_PYTORCH_MOBILE_WITH_HOST_TOOLCHAIN": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def configure(bazel: Bazel, pytorch: Path, build: Path, trace: Path | None) -> None:
    """Writes build.ninja. With a trace, it is for PyTorch's tracing-based build."""
    clang = bazel.repository("pt_clang") / "bin"
    sysroot = bazel.repository("pt_sysroot_x86_64")
    python = bazel.repository("pt_python") / "bin/python3.11"
    build.mkdir(parents=True, exist_ok=True)
    options = _OPTIONS | {
        "CMAKE_AR": str(clang / "llvm-ar"),
        "CMAKE_C_COMPILER": _driver(build / "cc", clang, sysroot, "gcc"),
        "CMAKE_CXX_COMPILER": _driver(build / "cxx", clang, sysroot, "g++"),
        "CMAKE_RANLIB": _script(build / "ranlib", [str(clang / "llvm-ar"), "s"]),
        "Python_EXECUTABLE": str(python),
    }
    if trace:
        selection = build / "selection.yaml"
        merge = Path(__file__).with_name("merge_traces.py")
        additions = pins.PROJECT / "benchmark/tracer_additions.yaml"
        process.run(
            [python, "-BPs", merge, selection, trace, additions],
            env=environment() | {"PYTHONPATH": str(pytorch)},
        )
        options |= {"SELECTED_OP_LIST": str(selection), "TRACING_BASED": "ON"}
    definitions = [f"-D{name}={value}" for name, value in options.items()]
    process.run(["cmake", "-GNinja", "-S", pytorch, "-B", build, *definitions], env=environment())


def _driver(script: Path, clang: Path, sysroot: Path, mode: str) -> str:
    flags = [
        f"--driver-mode={mode}",
        "--no-default-config",
        "--target=x86_64-linux-gnu",
        f"--sysroot={sysroot}",
        f"--gcc-toolchain={sysroot / 'usr'}",
        "-fuse-ld=lld",
        "-Qunused-arguments",
    ]
    return _script(script, [str(clang / "clang"), *flags])


def _script(script: Path, command: list[str]) -> str:
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o755)
    return str(script)
