"""Fills in the configuration headers that PyTorch's CMake build would write."""

from __future__ import annotations

import re
from pathlib import Path

_TEMPLATES = {
    "aten/src/ATen/Config.h.in": "ATen/Config.h",
    "c10/macros/cmake_macros.h.in": "c10/macros/cmake_macros.h",
    "caffe2/core/macros.h.in": "caffe2/core/macros.h",
    "torch/csrc/api/include/torch/version.h.in": "torch/version.h",
}

# Every other option is off.
_VALUES = {"AT_POCKETFFT_ENABLED": "1", "AT_PARALLEL_NATIVE": "1"}

# These change inline code and class layouts, so the runtime and its clients must agree on them.
# Every PyTorch header includes cmake_macros.h, which spares clients any compiler flag.
_SHARED_DEFINES = ("C10_MOBILE", "BUILD_LITE_INTERPRETER", "PYTORCH_DISABLE_PER_OP_PROFILING")


def write_config_headers(pytorch: Path, out: Path) -> None:
    version = re.findall(r"\d+", (pytorch / "version.txt").read_text(encoding="utf-8"))
    names = ("TORCH_VERSION_MAJOR", "TORCH_VERSION_MINOR", "TORCH_VERSION_PATCH")
    values = _VALUES | dict(zip(names, version, strict=False))
    for template, header in _TEMPLATES.items():
        text = (pytorch / template).read_text(encoding="utf-8")
        text = re.sub(r"#cmakedefine (\w+)", r"/* #undef \1 */", text)
        text = re.sub(r"@(\w+)@", lambda match: values.get(match[1], "0"), text)
        text = re.sub(r"\$\{\w+\}", "", text)
        if header.endswith("cmake_macros.h"):
            text += "".join(f"#ifndef {d}\n#define {d} 1\n#endif\n" for d in _SHARED_DEFINES)
        (out / header).parent.mkdir(parents=True, exist_ok=True)
        (out / header).write_text(text, encoding="utf-8")
