"""Lays out an .xcframework, and the Swift package around it."""

from __future__ import annotations

import plistlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ptmobile.binary import MachObject, Target, open_object
from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.errors import InputError
from ptmobile.package.tree import Link, Tree

_MODULE_MAP = """\
framework module {name} {{
  header "ptmobile.h"
  export *

  explicit module Cxx {{
    requires cplusplus17
    header "ptmobile.hpp"
    export *
  }}
}}
"""
_PACKAGE = """\
// swift-tools-version:5.3
import PackageDescription

let package = Package(
    name: "{name}",
    platforms: [{platforms}],
    products: [.library(name: "{name}", targets: ["{name}"])],
    targets: [.binaryTarget(name: "{name}", path: "{name}.xcframework")]
)
"""
_SWIFT_SYSTEMS = {"ios": "iOS", "macos": "macOS"}
# The functions whose use Apple asks a reason for, with the runtime's reason. It asks for the size
# of a model's file, which is in the app's container, and it times events within the app.
_NEED_A_REASON = {
    ("FileTimestamp", "C617.1"): r"[fl]?stat|fstatat|f?getattrlist|getattrlist(at|bulk)",
    ("SystemBootTime", "35F9.1"): r"mach_absolute_time",
}
_SYSTEM_FOLDERS = ("/usr/lib/", "/System/Library/")


@dataclass(frozen=True)
class Identity:
    name: str
    bundle_id: str
    version: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", self.name, re.A):
            fix = "use letters, digits and _, with no digit first"
            raise InputError("module_name", f"Swift cannot import {self.name!r}", fix)
        if not re.fullmatch(r"[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+", self.bundle_id):
            fix = 'use letters, digits and hyphens, with dots between, as in "com.example.models"'
            raise InputError("bundle_id", f"{self.bundle_id!r} is no bundle identifier", fix)
        if not re.fullmatch(r"\d+(\.\d+){0,2}", self.version, re.A):
            fix = 'use up to three numbers, as in "1.4.0"'
            raise InputError("version", f"Apple does not take {self.version!r}", fix)


@dataclass(frozen=True)
class Slice:
    """The library of one platform."""

    library: MachObject
    target: Target

    @property
    def os(self) -> str:
        return str(PLATFORMS[self.target.platform]["os"])

    @property
    def folder(self) -> str:
        entry = PLATFORMS[self.target.platform]
        return f"{self.os}-{entry['architecture']}" + "-simulator" * bool(entry["simulator"])


def read_slices(paths: Sequence[Path], minimums: Mapping[str, str]) -> list[Slice]:
    """What each library is for is read from it, since the user's own toolchain may have made it."""
    slices: dict[str, Slice] = {}
    for path in paths:
        library = open_object(path.name, path.read_bytes(), str(path))
        if not isinstance(library, MachObject) or not (target := library.target):
            cause = f"{path.stem} is not iOS, its simulator or macOS, on arm64"
            raise InputError("platforms", cause, "take it out of the list")
        if other := slices.get(target.platform):
            cause = f"{Path(other.library.name).stem} and {path.stem} are both {target.platform}"
            raise InputError("platforms", cause, "keep one of them")
        slices[target.platform] = item = Slice(library, target)
        if others := [name for name in library.needed() if not name.startswith(_SYSTEM_FOLDERS)]:
            cause = f"the library needs {', '.join(others)}, which a framework does not hold"
            raise InputError(path.stem, cause, "use static libraries in the deps of the registry")
        wanted = minimums.get(item.os)
        if wanted and (*map(int, wanted.split(".")), 0, 0)[:3] != target.minimum_os:
            cause = f"is {wanted}, but {path.stem} was built for {_dotted(target.minimum_os)}"
            fix = f"tell your own toolchain too, as with --{item.os}_minimum_os={wanted}"
            raise InputError("minimum_os", cause, fix)
    return sorted(slices.values(), key=lambda item: item.folder)


def xcframework(identity: Identity, slices: Sequence[Slice], headers: Mapping[str, bytes]) -> Tree:
    """Its files, by their paths from the folder that it is in. `headers` are the C API's two."""
    root = f"{identity.name}.xcframework"
    info = {
        "AvailableLibraries": [_listing(identity.name, item) for item in slices],
        "CFBundlePackageType": "XFWK",
        "XCFrameworkFormatVersion": "1.0",
    }
    files: Tree = {f"{root}/Info.plist": plistlib.dumps(info)}
    for item in slices:
        bundle = f"{root}/{item.folder}/{identity.name}.framework"
        files |= {f"{bundle}/{path}": x for path, x in _framework(identity, item, headers).items()}
    return files


def swift_package(name: str, slices: Sequence[Slice]) -> str:
    """The Package.swift that goes beside the .xcframework."""
    # The last of each system wins, which is the one that asks for the most.
    ordered = sorted(slices, key=lambda item: (item.os, item.target.minimum_os))
    oldest = {_SWIFT_SYSTEMS[item.os]: _dotted(item.target.minimum_os) for item in ordered}
    platforms = ", ".join(f'.{system}("{version}")' for system, version in oldest.items())
    return _PACKAGE.format(name=name, platforms=platforms)


def _dotted(version: tuple[int, int, int]) -> str:
    return ".".join(map(str, version if version[2] else version[:2]))


def _listing(name: str, item: Slice) -> dict[str, object]:
    entry = PLATFORMS[item.target.platform]
    return {
        "BinaryPath": f"{name}.framework/{'Versions/A/' * (item.os == 'macos')}{name}",
        "LibraryIdentifier": item.folder,
        "LibraryPath": f"{name}.framework",
        "SupportedArchitectures": [entry["architecture"]],
        "SupportedPlatform": item.os,
        **({"SupportedPlatformVariant": "simulator"} if entry["simulator"] else {}),
    }


def _framework(identity: Identity, item: Slice, headers: Mapping[str, bytes]) -> Tree:
    """On iOS a framework is flat. On macOS it has versions, and links into the current one."""
    resources = "Resources/" * (item.os == "macos")
    files: Tree = {
        identity.name: item.library.data,
        **{f"Headers/{name}": text for name, text in headers.items()},
        "Modules/module.modulemap": _MODULE_MAP.format(name=identity.name).encode(),
        f"{resources}Info.plist": plistlib.dumps(_info(identity, item)),
        f"{resources}PrivacyInfo.xcprivacy": plistlib.dumps(_privacy(item.library)),
    }
    if item.os != "macos":
        return files
    tops = {path.partition("/")[0] for path in files}
    return {
        **{f"Versions/A/{path}": content for path, content in files.items()},
        "Versions/Current": Link("A"),
        **{top: Link(f"Versions/Current/{top}") for top in tops},
    }


def _info(identity: Identity, item: Slice) -> dict[str, object]:
    minimum = "LSMinimumSystemVersion" if item.os == "macos" else "MinimumOSVersion"
    return {
        "CFBundleDevelopmentRegion": "en",
        "CFBundleExecutable": identity.name,
        "CFBundleIdentifier": identity.bundle_id,
        "CFBundleInfoDictionaryVersion": "6.0",
        "CFBundleName": identity.name,
        "CFBundlePackageType": "FMWK",
        "CFBundleShortVersionString": identity.version,
        "CFBundleSupportedPlatforms": [PLATFORMS[item.target.platform]["sdk"]],
        "CFBundleVersion": identity.version,
        minimum: _dotted(item.target.minimum_os),
    }


def _privacy(library: MachObject) -> dict[str, object]:
    return {
        "NSPrivacyAccessedAPITypes": list(_reasons(library)),
        "NSPrivacyCollectedDataTypes": [],
        "NSPrivacyTracking": False,
        "NSPrivacyTrackingDomains": [],
    }


def _reasons(library: MachObject) -> Iterator[dict[str, object]]:
    called = [symbol.name for symbol in library.symbols() if not symbol.defined]
    for (category, reason), functions in _NEED_A_REASON.items():
        if any(re.fullmatch(functions, name) for name in called):
            yield {
                "NSPrivacyAccessedAPIType": f"NSPrivacyAccessedAPICategory{category}",
                "NSPrivacyAccessedAPITypeReasons": [reason],
            }
