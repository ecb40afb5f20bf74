"""The processors and the platforms that a runtime is built for.

tools/ptmobile/catalog/platforms.py reads this file too, so each value must be a plain literal.
"""

# Loaded by the BUILD files of the toolchains' repositories.
visibility("public")

# The operator index has a graph of XNNPACK and QNNPACK for each of these.
ARCHITECTURES = {
    "x86_64": {"constraint": "@platforms//cpu:x86_64", "elf_machine": 62},
    "arm64": {"constraint": "@platforms//cpu:aarch64", "elf_machine": 183},
    "armv7": {"constraint": "@platforms//cpu:armv7", "elf_machine": 40},
}

# The one platform that the pinned compiler and Python run on.
HOST = "linux_x86_64"

# Each but the host is also a `platform` in this package, and a config in rules/configs.bazelrc.
#
#   os              A name in @platforms//os. Each has its own kind of C++ toolchain.
#   architecture    A key of ARCHITECTURES.
#   triple          clang's name for the target.
#   cpu_flags       The instruction set that all code may use.
#   qemu            The emulator that runs its programs on the host, if there is one.
#   test_tags       The tags of the tests that `tools/test --full` runs under that emulator.
#   abi             Android only: its name in an archive.
#   library_triple  Android only: the name of its folder in the NDK's sysroot.
PLATFORMS = {
    "linux_x86_64": {
        "os": "linux",
        "architecture": "x86_64",
        "triple": "x86_64-linux-gnu",
        "cpu_flags": [],
    },
    "linux_arm64": {
        "os": "linux",
        "architecture": "arm64",
        "triple": "aarch64-linux-gnu",
        "cpu_flags": [],
        "qemu": "usr/bin/qemu-aarch64-static",
        "test_tags": ["arm", "arm64"],
    },
    "linux_armv7": {
        "os": "linux",
        "architecture": "armv7",
        "triple": "arm-linux-gnueabihf",
        "cpu_flags": ["-march=armv7-a", "-mfpu=neon", "-mfloat-abi=hard", "-mthumb"],
        "qemu": "usr/bin/qemu-arm-static",
        "test_tags": ["arm"],
    },
    "android_arm64": {
        "os": "android",
        "architecture": "arm64",
        "triple": "aarch64-linux-android",
        "cpu_flags": [],
        "abi": "arm64-v8a",
        "library_triple": "aarch64-linux-android",
    },
    "android_armv7": {
        "os": "android",
        "architecture": "armv7",
        "triple": "armv7a-linux-androideabi",
        "cpu_flags": ["-march=armv7-a", "-mfpu=neon", "-mthumb"],
        "abi": "armeabi-v7a",
        "library_triple": "arm-linux-androideabi",
    },
    "android_x86_64": {
        "os": "android",
        "architecture": "x86_64",
        "triple": "x86_64-linux-android",
        "cpu_flags": [],
        "abi": "x86_64",
        "library_triple": "x86_64-linux-android",
    },
}

def platforms_of(os):
    """The platforms of one operating system, by their architecture."""
    return {entry["architecture"]: entry for entry in PLATFORMS.values() if entry["os"] == os}

def constraints_of(name):
    """The constraints that a toolchain for the platform of this name asks for."""
    entry = PLATFORMS[name]
    constraints = [ARCHITECTURES[entry["architecture"]]["constraint"], "@platforms//os:" + entry["os"]]
    return constraints + (["//toolchains/private:pinned_sysroot"] if entry["os"] == "linux" and name != HOST else [])
