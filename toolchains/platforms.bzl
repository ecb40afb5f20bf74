"""The processors and the platforms that a runtime is built for.

tools/ptmobile/catalog/platforms.py reads this file too, so each value must be a plain literal.
"""

# Loaded by the BUILD files of the toolchains' repositories.
visibility("public")

# The operator index has a graph of XNNPACK and QNNPACK for each of these.
ARCHITECTURES = {
    "x86_64": {"constraint": "@platforms//cpu:x86_64", "elf_machine": 62, "macho_cpu": 0x1000007},
    "arm64": {"constraint": "@platforms//cpu:aarch64", "elf_machine": 183, "macho_cpu": 0x100000C},
    "armv7": {"constraint": "@platforms//cpu:armv7", "elf_machine": 40, "macho_cpu": 12},
}

# The one platform that the pinned compiler runs on, and that this repository's tests need.
HOST = "linux_x86_64"

# The other machines that can build. Their Python and PyTorch are pinned in third_party/hosts.json.
# `os` and `arch` are what Bazel's repository rules call them, and `uname` what Python does.
OTHER_HOSTS = {
    "linux_arm64": {"os": "linux", "arch": "aarch64", "uname": ["Linux", "aarch64"]},
    "macos_arm64": {"os": "mac os x", "arch": "aarch64", "uname": ["Darwin", "arm64"]},
}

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
#   sdk             Apple only: the name of its SDK. Its triple has {} for the oldest system to run on.
#   minimum_os      Apple only: the oldest that this may be, and its default.
#   macho_platform  Apple only: its number in a Mach-O file.
#   simulator       Apple only: whether it is one.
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
    "ios_arm64": {
        "os": "ios",
        "architecture": "arm64",
        "triple": "arm64-apple-ios{}",
        "cpu_flags": [],
        "sdk": "iPhoneOS",
        "minimum_os": "14.0",
        "macho_platform": 2,
        "simulator": False,
    },
    "ios_sim_arm64": {
        "os": "ios",
        "architecture": "arm64",
        "triple": "arm64-apple-ios{}-simulator",
        "cpu_flags": [],
        "sdk": "iPhoneSimulator",
        "minimum_os": "14.0",
        "macho_platform": 7,
        "simulator": True,
    },
    "macos_arm64": {
        "os": "macos",
        "architecture": "arm64",
        "triple": "arm64-apple-macos{}",
        "cpu_flags": [],
        "sdk": "MacOSX",
        "minimum_os": "11.0",
        "macho_platform": 1,
        "simulator": False,
    },
}

def apple_platforms():
    """The platforms of iOS and macOS, by their names."""
    return {name: entry for name, entry in PLATFORMS.items() if "sdk" in entry}

def platforms_of(os):
    """The platforms of one operating system, by their architecture."""
    return {entry["architecture"]: entry for entry in PLATFORMS.values() if entry["os"] == os}

def constraints_of(name):
    """The constraints that a toolchain for the platform of this name asks for."""
    entry = PLATFORMS[name]
    own = entry.get("sdk", "pinned_sysroot" if entry["os"] == "linux" and name != HOST else None)
    return machine_constraints(name) + (["//toolchains/private:" + own] if own else [])

def machine_constraints(name):
    """Those of them that name its processor and its system."""
    return [ARCHITECTURES[PLATFORMS[name]["architecture"]]["constraint"], "@platforms//os:" + PLATFORMS[name]["os"]]

def version_problem(platform, version):
    """Checks the oldest system that a library is to run on.

    Args:
      platform: the name of an Apple platform.
      version: what the user gave.

    Returns:
      What is wrong with it, to follow its name in a message, or None.
    """
    parts, oldest = str(version).split("."), PLATFORMS[platform]["minimum_os"]
    if type(version) != "string" or len(parts) > 3 or not all([part.isdigit() and int(part) < 100 for part in parts]):
        return 'is {}, which is not a version such as "{}"'.format(repr(version), oldest)
    if int(parts[0]) < int(oldest.split(".")[0]):
        return 'is "{}", and the runtime needs {} or later on {}'.format(version, oldest, platform)
    return None
