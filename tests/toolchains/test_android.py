"""The Android toolchains at analysis time, over empty files in the layout of an NDK."""

import json
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
TRIPLES = ["aarch64-linux-android", "arm-linux-androideabi", "x86_64-linux-android"]
API_LEVEL = "--@rules_pytorch_mobile//toolchains:android_api_level"


def make_ndk(folder, revision="27.2.12479018"):
    files = [
        "bin/clang",
        "lib/clang/18/include/stddef.h",
        "sysroot/usr/include/stdio.h",
        *(f"sysroot/usr/lib/{triple}/{level}/libc.so" for triple in TRIPLES for level in (21, 29)),
    ]
    for name in files:
        file = folder / "toolchains/llvm/prebuilt/linux-x86_64" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (folder / "source.properties").write_text(f"Pkg.Desc = NDK\nPkg.Revision = {revision}\n")
    return folder


@pytest.fixture(scope="module")
def ndk(tmp_path_factory):
    return make_ndk(tmp_path_factory.mktemp("ndk"))


def analyse(home, *options):
    query = ["aquery", "--output=jsonproto", "mnemonic('Cpp.*', //tests/toolchains:cc_program)"]
    return subprocess.run(
        [PROJECT / "tools/bazel", *query, f"--repo_env=ANDROID_NDK_HOME={home}", *options],
        cwd=PROJECT,
        capture_output=True,
        text=True,
    )


def commands(home, *options):
    result = analyse(home, *options)
    assert result.returncode == 0, result.stderr
    actions = {x["mnemonic"]: x["arguments"] for x in json.loads(result.stdout)["actions"]}
    return actions["CppCompile"], actions["CppLink"]


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ("android_arm64", {"--target=aarch64-linux-android21"}),
        ("android_armv7", {"--target=armv7a-linux-androideabi21", "-mfpu=neon", "-mthumb"}),
        ("android_x86_64", {"--target=x86_64-linux-android21"}),
    ],
)
def test_flags(ndk, config, flags):
    compiling, linking = commands(ndk, f"--config={config}")
    assert flags | {"-fPIC"} <= set(compiling)
    assert flags <= set(linking)
    assert {"-static-libstdc++", "-Wl,-z,max-page-size=16384", "-Wl,--no-rosegment"} <= set(linking)
    assert str(ndk) not in " ".join(compiling + linking)


def test_the_api_level_is_a_setting(ndk):
    _, linking = commands(ndk, "--config=android_arm64", f"{API_LEVEL}=29")
    assert "--target=aarch64-linux-android29" in linking
    assert "-Wl,--no-rosegment" not in linking


def test_an_api_level_that_the_ndk_lacks_lists_the_others(ndk):
    assert "one of [21, 29]" in analyse(ndk, "--config=android_arm64", f"{API_LEVEL}=19").stderr


@pytest.mark.parametrize("cause", ["is not set", "has no source.properties", "holds r25"])
def test_an_unusable_ndk_is_one_message(tmp_path, cause):
    if cause == "holds r25":
        make_ndk(tmp_path, "25.2.9519653")
    result = analyse("" if cause == "is not set" else tmp_path, "--config=android_arm64")
    assert result.returncode != 0
    assert result.stderr.count(cause) == result.stderr.count("install the Linux NDK, r26") == 1


def test_the_host_needs_no_ndk_and_names_no_absolute_path():
    compiling, linking = commands("")
    assert "--target=x86_64-linux-gnu" in compiling
    assert not [word for word in compiling + linking if word.startswith("/") or "=/" in word]
