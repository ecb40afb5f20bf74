"""Lays out the pinned sources as PyTorch's CMake build expects them."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bootstrap import cache, debian, download, pins
from dev.benchmark import process

# PyTorch's submodules, and the pin that stands in for each.
_SUBMODULES = {
    "FP16": "fp16",
    "FXdiv": "fxdiv",
    "XNNPACK": "xnnpack",
    "cpuinfo": "cpuinfo",
    "eigen": "eigen",
    "flatbuffers": "flatbuffers",
    "fmt": "fmt",
    "nlohmann": "nlohmann",
    "psimd": "psimd",
    "pthreadpool": "pthreadpool",
}
_IN_DEBIAN_FOLDER = ("kineto", "pocketfft")
# CMake wants these folders, and the lite build reads nothing in them.
_EMPTY = ("cpp-httplib", "opentelemetry-cpp/api/include")
# It changes no code: without it, a version check refuses the pinned FlatBuffers.
_PATCH = pins.TABLES / "pytorch/patches/flatbuffers_version.patch"


def unpack(sources: Path) -> Path:
    """Fills `sources` with whatever it lacks, and gives PyTorch's folder."""
    table = pins.read("sources") | pins.read("pytorch/sources") | pins.read("pytorch/baseline")
    sources.mkdir(parents=True, exist_ok=True)
    pytorch = _unpack(sources, table["pytorch"]["archives"], _PATCH)
    links = {name: _unpack(sources, table[pin]["archives"]) for name, pin in _SUBMODULES.items()}
    links |= {name: pytorch / "debian" / name for name in _IN_DEBIAN_FOLDER}
    for name, target in links.items():
        link = pytorch / "third_party" / name
        if not link.is_symlink():
            link.symlink_to(target)
    for name in _EMPTY:
        (pytorch / "third_party" / name).mkdir(parents=True, exist_ok=True)
    return pytorch


def _unpack(sources: Path, archives: Sequence[Mapping[str, str]], *patches: Path) -> Path:
    """Gives the folder that is named after the Debian package. It is either whole or absent."""
    folder = sources / Path(archives[0]["path"]).parent.name
    if folder.is_dir():
        return folder
    cache.say(f"Unpacking {folder}")
    with tempfile.TemporaryDirectory(dir=sources) as scratch:
        for pin in archives:
            file = download.fetch(pin["path"], pin["sha256"], debian.mirrors(), debian.SETTING)
            strip = f"--strip-components={len(Path(pin['folder']).parts)}"
            (tree := Path(scratch) / "tree").mkdir(exist_ok=True)
            process.run(["tar", "-xf", file, "--no-same-owner", strip], cwd=tree)
        for patch in patches:
            process.run(["patch", "--silent", "-p1", "-i", patch], cwd=tree)
        tree.rename(folder)
    return folder
