"""Runs the pinned LLVM tools, against the stand-in SDKs."""

import json
import os
import re
import subprocess
from pathlib import Path

from ptmobile.catalog.platforms import PLATFORMS

APPLE = [name for name, entry in PLATFORMS.items() if "sdk" in entry]


def repository(name):
    (folder,) = Path(os.environ["RUNFILES_DIR"]).glob(f"*{name}")
    return folder


BIN, SDKS = repository("pt_clang") / "bin", repository("pt_test_apple_sdks")
# What each of the system's libraries exports, by its install name.
SYSTEM = {name: set(x) for name, x in json.loads((SDKS / "exports.json").read_text()).items()}


def run(tool, *arguments):
    result = subprocess.run([BIN / tool, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def clang(platform, *arguments, version=None):
    entry = PLATFORMS[platform]
    target = entry["triple"].format(version or entry["minimum_os"])
    flags = ["--no-default-config", "-no-canonical-prefixes", f"--target={target}"]
    flags += ["-isysroot", SDKS / f"{entry['sdk']}.sdk"]
    if not {"-c", "-E", "-fsyntax-only"} & set(arguments):
        flags += ["-fuse-ld=lld", f"--ld-path={BIN / 'ld64.lld'}"]
    return run("clang", *flags, *arguments)


def names(file, *options):
    """The symbols that llvm-nm lists."""
    return set(run("llvm-nm", "--format=just-symbols", *options, file).split())


def exports(library):
    """Those that the loader can find, which are in a table of their own."""
    listing = run("llvm-objdump", "--macho", "--exports-trie", library)
    return set(re.findall(r"^0x\w+ +(\S+)", listing, re.M))


def load_commands(file):
    return " ".join(run("llvm-objdump", "--macho", "--private-headers", file).split())
