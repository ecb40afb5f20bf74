"""Writes the stand-in SDKs into the current folder, from the downloads of stand_in_sdks.bzl."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

TARGETS = {
    "iPhoneOS": "arm64-ios",
    "iPhoneSimulator": "arm64-ios-simulator",
    "MacOSX": "arm64-macos",
}
ZIG = "ziglang/lib/libc/"
VERSION = "27.0"


def system_exports(tbd):
    """What libSystem and the libraries that it passes on export on arm64."""
    return {
        symbol
        for document in yaml.safe_load_all(tbd.replace("!tapi-tbd", ""))
        for group in document.get("exports", []) + document.get("reexports", [])
        if {"arm64-macos", "arm64e-macos"} & set(group["targets"])
        for kind in ("symbols", "weak-symbols", "thread-local-symbols")
        for symbol in group.get(kind, [])
        if not symbol.startswith("$ld$")
    }


def library_exports(objdump, library):
    listing = subprocess.check_output([objdump, "--macho", "--exports-trie", library], text=True)
    return set(re.findall(r"^(?:0x\w+|\[re-export\]) +(\S+)", listing, re.M))


def write_cxx_headers(source, folder):
    """As in Apple's copy, it is an error to use what the oldest system lacks."""
    shutil.copytree(source, folder)
    site = folder / "__config_site"
    text = site.read_text().replace("#define _LIBCPP_HAS_NO_VENDOR_AVAILABILITY_ANNOTATIONS", "")
    site.write_text(text)


def main(downloads, objdump):
    with zipfile.ZipFile(next(downloads.glob("ziglang-*.whl"))) as wheel:
        headers = ZIG + "include/any-darwin-any"
        wheel.extractall(downloads, [x for x in wheel.namelist() if x.startswith(headers)])
        tbd = wheel.read(ZIG + "darwin/libSystem.tbd").decode()
    (downloads / headers).rename("include")
    write_cxx_headers(downloads / "usr/lib/llvm-19/include/c++/v1", Path("include/c++/v1"))
    exports = {
        "/usr/lib/libSystem.B.dylib": sorted(system_exports(tbd)),
        "/usr/lib/libc++.1.dylib": sorted(library_exports(objdump, downloads / "lib/libc++.dylib")),
    }
    Path("exports.json").write_text(json.dumps(exports))
    for sdk, target in TARGETS.items():
        usr = Path(f"{sdk}.sdk/usr")
        (usr / "lib").mkdir(parents=True)
        (usr / "include").symlink_to("../../include")
        settings = {"Version": VERSION, "MaximumDeploymentTarget": f"{VERSION}.99"}
        (usr.parent / "SDKSettings.json").write_text(json.dumps(settings))
        for path, symbols in exports.items():
            stub = {"tbd-version": 4, "targets": [target], "install-name": path}
            stub["exports"] = [{"targets": [target], "symbols": symbols}]
            text = "--- !tapi-tbd\n" + yaml.safe_dump(stub, explicit_end=True, sort_keys=False)
            (usr / "lib" / f"{Path(path).name.split('.')[0]}.tbd").write_text(text)
        for name in ("libdl", "libm", "libpthread"):
            (usr / "lib" / f"{name}.tbd").symlink_to("libSystem.tbd")


main(Path(sys.argv[1]), sys.argv[2])
