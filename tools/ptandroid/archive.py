"""Packs classes, native libraries and licences as an Android archive."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ptandroid.zips import write_zip
from ptmobile.binary import open_object
from ptmobile.errors import InputError, run_tool

_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.pytorch">
    <uses-sdk android:minSdkVersion="{min_sdk}" />
</manifest>
"""

# The libraries that Android lets an app load.
_SYSTEM = """
    EGL GLESv1_CM GLESv2 GLESv3 OpenMAXAL OpenSLES aaudio amidi android binder_ndk c camera2ndk dl
    icu jnigraphics log m mediandk nativehelper nativewindow neuralnetworks stdc++ sync vulkan z
"""
_SYSTEM_LIBRARIES = frozenset(f"lib{name}.so" for name in _SYSTEM.split())


def _native_library(entry: str, path: Path) -> bytes:
    data = path.read_bytes()
    needed = open_object(entry, data).needed()
    if others := [name for name in needed if name not in _SYSTEM_LIBRARIES]:
        raise InputError(
            entry,
            f"needs {', '.join(others)}, which is neither in Android nor in the archive",
            "link it statically: use static libraries in the registry's deps, and a C++ toolchain "
            "that links libc++ statically",
        )
    return data


def _pack(options: argparse.Namespace) -> None:
    entries = {
        "AndroidManifest.xml": _MANIFEST.format(min_sdk=options.min_sdk).encode(),
        "classes.jar": options.classes.read_bytes(),
        "proguard.txt": options.keep_rules.read_bytes(),
        # Both are empty, and the format's first specification requires them.
        "R.txt": b"",
        "res/": b"",
    }
    for abi, path in options.library:
        entry = f"jni/{abi}/{Path(path).name}"
        entries[entry] = _native_library(entry, Path(path))
    for name, path in options.notice:
        entries[f"META-INF/licenses/{name}"] = Path(path).read_bytes()
    write_zip(options.out, entries)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, fromfile_prefix_chars="@")
    parser.add_argument("--classes", type=Path, required=True)
    parser.add_argument("--keep-rules", type=Path, required=True)
    parser.add_argument("--min-sdk", type=int, required=True)
    parser.add_argument("--library", nargs=2, action="append", required=True, help="ABI and file")
    parser.add_argument("--notice", nargs=2, action="append", default=[], help="name and file")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args(arguments)
    return run_tool(lambda: _pack(options))


if __name__ == "__main__":
    sys.exit(main())
