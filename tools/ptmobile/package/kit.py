"""Lays out a kit: a library, with what CMake and pkg-config need to find it in any folder."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from ptmobile.binary import read_objects
from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.errors import InputError

_PACKAGE = """\
# find_package(ptmobile) gives the target ptmobile::ptmobile, and the folder ptmobile_MODELS_DIR.
get_filename_component(_ptmobile_root "${{CMAKE_CURRENT_LIST_DIR}}/../../.." ABSOLUTE)
set(ptmobile_MODELS_DIR "${{_ptmobile_root}}/models")

if(NOT TARGET ptmobile::ptmobile)
  add_library(ptmobile::ptmobile SHARED IMPORTED)
  set_target_properties(ptmobile::ptmobile PROPERTIES
    IMPORTED_LOCATION "${{_ptmobile_root}}/lib/{library}"
    IMPORTED_SONAME "{loaded_as}"
    INTERFACE_INCLUDE_DIRECTORIES "${{_ptmobile_root}}/include")
endif()
unset(_ptmobile_root)
"""
_PACKAGE_VERSION = """\
# The version is that of the C API. CMake passes over a kit that is for another platform.
set(PACKAGE_VERSION "{version}")
if(NOT ({is_target}))
  set(PACKAGE_VERSION "{version} (for {platform})")
  set(PACKAGE_VERSION_UNSUITABLE TRUE)
elseif(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
"""
_PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
modelsdir=${{prefix}}/models

Name: ptmobile
Description: PyTorch's mobile runtime, for {platform}
Version: {version}
Cflags: -I${{includedir}}
Libs: -L${{libdir}} -l{name}
"""
# The names that CMAKE_SYSTEM_PROCESSOR has for each architecture.
_PROCESSORS = {
    "x86_64": "x86_64|amd64|AMD64",
    "arm64": "aarch64|arm64",
    "armv7": "arm|armhf|armv.*",
}
_LIBRARY = re.compile(r"lib([\w.+-]+)\.(so|dylib)", re.A)


def describe(library: Path, platform: str, header: Path) -> dict[str, str]:
    """The kit's own files, by their paths in it. `header` is that of the C API."""
    if PLATFORMS[platform]["os"] == "ios":
        cause = "is for iOS, where an app may load a library only from a framework"
        raise InputError(library.name, cause, "use pt_apple_framework in place of pt_cc_archive")
    name = _LIBRARY.fullmatch(library.name)
    if not name:
        fix = "name the pt_selective_library with letters, digits and _ . + -"
        raise InputError(library.name, "is a name that CMake and pkg-config cannot take", fix)
    (version,) = re.findall(r"#define PTMOBILE_API_VERSION (\d+)", header.read_text("utf-8"))
    fields = {"library": library.name, "name": name[1], "platform": platform, "version": version}
    fields["loaded_as"] = "@rpath/" * (name[2] == "dylib") + library.name
    texts = {
        "lib/cmake/ptmobile/ptmobileConfig.cmake": _PACKAGE,
        "lib/cmake/ptmobile/ptmobileConfigVersion.cmake": _PACKAGE_VERSION,
        "lib/pkgconfig/ptmobile.pc": _PKG_CONFIG,
    }
    return {path: x.format(**fields, is_target=_is_target(platform)) for path, x in texts.items()}


def _is_target(platform: str) -> str:
    """A CMake condition. Android's toolchain file sets ANDROID_ABI, and CMake the other name."""
    entry = PLATFORMS[platform]
    if abi := entry.get("abi"):
        return f'ANDROID_ABI MATCHES "^{abi}( |$)" OR CMAKE_ANDROID_ARCH_ABI STREQUAL "{abi}"'
    processors = _PROCESSORS[entry["architecture"]]
    system = "NOT ANDROID AND NOT APPLE"
    if entry["os"] == "macos":
        system = 'CMAKE_SYSTEM_NAME STREQUAL "Darwin"'
    return f'{system} AND CMAKE_SYSTEM_PROCESSOR MATCHES "^({processors})?$"'


def check_alone(library: Path, shared_deps: Iterable[str]) -> None:
    """Refuses a library that loads one of the user's own, which the kit would lack."""
    (item,) = read_objects(library)
    if others := sorted({Path(name).name for name in item.needed()} & set(shared_deps)):
        fix = "link it statically: use static libraries in the deps of the library and its registry"
        raise InputError(library.name, f"needs {', '.join(others)}, which a kit does not hold", fix)
