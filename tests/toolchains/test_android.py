"""The Android toolchains over empty files in the layout of an NDK."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from bootstrap import cache

PROJECT = Path(__file__).resolve().parents[2]
TRIPLES = ["aarch64-linux-android", "arm-linux-androideabi", "x86_64-linux-android"]
API_LEVEL = "--@rules_pytorch_mobile//toolchains:android_api_level"


def make_ndk(folder, revision="27.2.12479018", levels=(21, 23, 29)):
    files = [
        "bin/clang",
        "lib/clang/18/include/stddef.h",
        "sysroot/usr/include/stdio.h",
        *(f"sysroot/usr/lib/{triple}/{level}/libc.so" for triple in TRIPLES for level in levels),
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
    assert "-Wl,-z,common-page-size=16384" in linking
    assert "-faddrsig" in compiling
    assert str(ndk) not in " ".join(compiling + linking)


def test_the_api_level_is_a_setting(ndk):
    _, linking = commands(ndk, "--config=android_arm64", f"{API_LEVEL}=29")
    assert "--target=aarch64-linux-android29" in linking
    assert "-Wl,--no-rosegment" not in linking


@pytest.mark.parametrize(
    ("wanted", "level", "packing"),
    [(22, 21, []), (25, 23, ["android"]), (40, 29, ["android+relr"])],
)
def test_relocations_are_packed_as_the_api_level_allows(ndk, wanted, level, packing):
    _, linking = commands(ndk, "--config=android_arm64", f"{API_LEVEL}={wanted}")
    assert f"--target=aarch64-linux-android{level}" in linking
    assert [word.partition("=")[2] for word in linking if "--pack-dyn-relocs" in word] == packing


def test_the_default_api_level_is_the_oldest_that_the_ndk_has(tmp_path):
    later = make_ndk(tmp_path, "31.0.1", levels=(30, 35))
    assert "--target=aarch64-linux-android30" in commands(later, "--config=android_arm64")[1]
    default = bazel(later, "query", "--output=build", "//tests/android:archive").stdout
    assert "min_sdk = 30," in default

    flag = analyse(later, "--config=android_arm64", f"{API_LEVEL}=21").stderr
    assert "android_api_level to 30 or more" in flag
    archive = bazel(later, "build", "//tests/analysis/android:size_test").stderr
    assert "Fix: set min_sdk to 30 or more" in archive
    assert archive.count("Fix:") == 1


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


def bazel(home, *arguments):
    command = [PROJECT / "tools/bazel", *arguments, f"--repo_env=ANDROID_NDK_HOME={home}"]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)


@pytest.fixture
def ndk_with_a_compiler():
    """The pinned clang in an NDK's place. It is not under /tmp, which the sandbox hides."""
    found = bazel("", "query", "--output=location", "@pt_clang//:driver")
    clang = Path(found.stdout.partition(":")[0]).parent
    with tempfile.TemporaryDirectory(dir=cache.root()) as folder:
        prebuilt = make_ndk(Path(folder)) / "toolchains/llvm/prebuilt/linux-x86_64"
        for name in ("bin", "lib"):
            shutil.rmtree(prebuilt / name)
            (prebuilt / name).symlink_to(clang / name)
        yield folder


@pytest.mark.full
def test_every_load_segment_is_aligned_to_16_kib(ndk_with_a_compiler):
    for config in ("android_arm64", "android_armv7", "android_x86_64"):
        target = "//tests/toolchains:libconstant.so"
        result = bazel(ndk_with_a_compiler, "build", target, f"--config={config}")
        assert result.returncode == 0, result.stderr
        readelf = next(Path(ndk_with_a_compiler).glob("*/*/*/*/bin/llvm-readelf"))
        library = PROJECT / "bazel-bin/tests/toolchains/libconstant.so"
        headers = subprocess.check_output([readelf, "--program-headers", library], text=True)
        loads = [line.split() for line in headers.splitlines() if line.split()[:1] == ["LOAD"]]
        assert {load[-1] for load in loads} == {"0x4000"}


def test_without_an_ndk_an_archive_is_one_message():
    result = bazel("", "build", "//tests/analysis/android:archive")
    assert result.returncode != 0
    assert result.stderr.count("is not set") == result.stderr.count("install the Linux NDK") == 1


def test_without_an_ndk_a_wildcard_skips_an_archive_and_its_size_test():
    result = bazel("", "build", "//tests/analysis/android:all", "--show_result=99")
    assert result.returncode == 0, result.stderr
    assert "//tests/analysis/android:size_test was skipped" in result.stderr
    assert "archive.aar" not in result.stderr


@pytest.mark.full
def test_an_archive_links_once_for_each_abi_at_min_sdk(ndk):
    links = "outputs('.*archive_runtime.so', deps(//tests/analysis/android:size_test))"
    result = bazel(ndk, "aquery", "--output=jsonproto", f"mnemonic(CppLink, {links})")
    assert result.returncode == 0, result.stderr
    found = {}
    for words in (action["arguments"] for action in json.loads(result.stdout)["actions"]):
        found[next(word for word in words if word.startswith("--target="))] = words
    del found["--target=x86_64-linux-gnu"]  # For pt_model_test.
    triples = ["aarch64-linux-android", "armv7a-linux-androideabi", "x86_64-linux-android"]
    assert sorted(found) == [f"--target={triple}29" for triple in triples]
    for words in found.values():
        assert {"-static-libstdc++", "-Wl,-z,max-page-size=16384"} <= set(words)
        assert [x for x in words if "-soname" in x][-1] == "-Wl,-soname=libpytorch_jni_lite.so"


@pytest.mark.full
def test_an_archive_holds_the_licence_of_torchvision_if_it_links_it(ndk):
    result = bazel(ndk, "aquery", "mnemonic(PtArchive, //tests/analysis/android:archive)")
    assert "torchvision/LICENSE" in result.stdout, result.stderr


def test_a_size_test_fails_on_an_archive_and_names_each_abi():
    result = bazel("", "test", "--test_output=errors", "//tests/android/layout:over_budget")
    assert result.returncode != 0
    for abi in ["arm64-v8a", "armeabi-v7a", "x86_64"]:
        assert f"{abi}/libpytorch_jni_lite.so: " in result.stdout
