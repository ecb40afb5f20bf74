"""CMake finds the kit that is for its target, among those for all platforms."""

import pytest
from driver import PROJECT, call

from ptmobile.catalog.platforms import PLATFORMS
from ptmobile.package import kit

pytestmark = pytest.mark.full  # It needs CMake.

KITS = [name for name, entry in PLATFORMS.items() if entry["os"] != "ios"]
PROBE = """\
cmake_minimum_required(VERSION 3.16)
project(probe NONE)
find_package(ptmobile ${WANTED} REQUIRED)
get_target_property(library ptmobile::ptmobile IMPORTED_LOCATION)
message(STATUS "Found ${library} and ${ptmobile_MODELS_DIR}")
"""


def configure(folder, platforms, toolchain, *options):
    for platform in platforms:
        texts = kit.describe(folder / "libapp.so", platform, PROJECT / "runtime/ptmobile.h")
        for path, text in texts.items():
            (folder / platform / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / platform / path).write_text(text)
    (folder / "CMakeLists.txt").write_text(PROBE)
    (file := folder / "toolchain.cmake").write_text(toolchain)
    roots = ";".join(str(folder / platform) for platform in platforms)
    options += (f"-DCMAKE_FIND_ROOT_PATH={roots}", f"-DCMAKE_TOOLCHAIN_FILE={file}")
    return call("cmake", "-S", folder, "-B", folder / "build", *options)


def toolchain_of(platform):
    """Sets what a cross toolchain's file does that bears on finding a package."""
    entry = PLATFORMS[platform]
    settings = {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_FIND_ROOT_PATH_MODE_PACKAGE": "ONLY"}
    settings["CMAKE_SYSTEM_PROCESSOR"] = entry["triple"].partition("-")[0]
    if entry["os"] == "macos":
        settings["CMAKE_SYSTEM_NAME"] = "Darwin"
    if "abi" in entry:
        settings |= {"ANDROID": "TRUE", "ANDROID_ABI": entry["abi"]}
    return "".join(f"set({name} {value})\n" for name, value in settings.items())


@pytest.mark.parametrize("platform", KITS)
def test_cmake_takes_the_kit_of_its_target(platform, tmp_path):
    result = configure(tmp_path, KITS, toolchain_of(platform), "-DWANTED=1")

    root = tmp_path / platform
    assert f"Found {root}/lib/libapp.so and {root}/models" in result.stdout, result.stderr


def test_a_kit_for_another_platform_is_named_as_such(tmp_path):
    result = configure(tmp_path, ["linux_x86_64"], toolchain_of("android_x86_64"))

    assert result.returncode and "version: 1 (for linux_x86_64)" in result.stderr


def test_a_kit_with_an_older_api_is_refused(tmp_path):
    result = configure(tmp_path, ["linux_x86_64"], toolchain_of("linux_x86_64"), "-DWANTED=99")

    assert result.returncode and 'requested version "99"' in " ".join(result.stderr.split())
