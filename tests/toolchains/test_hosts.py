"""Which tools each host and each Apple target gets. Bazel analyses, and runs no action.

A Mac here is a `--host_platform`, and a script that answers as xcrun does.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.full  # It downloads the other hosts' Python and PyTorch.

PROJECT = Path(__file__).resolve().parents[2]
SDKS = ("iPhoneOS", "iPhoneSimulator", "MacOSX")
LOAD = """
load("//rules:defs.bzl", "pt_apple_framework", "pt_mobile_model")
load("//rules:defs.bzl", "pt_model_test", "pt_op_registry", "pt_selective_library", "pt_size_test")
load("//toolchains:own_python.bzl", "pt_own_python")
"""
BUILD = """
CPU, OS = "@platforms//cpu:", "@platforms//os:"
platform(name = "macos_arm64", constraint_values = [CPU + "arm64", OS + "macos"])
platform(name = "linux_arm64", constraint_values = [CPU + "arm64", OS + "linux"])
platform(name = "intel_mac", constraint_values = [CPU + "x86_64", OS + "macos"])
pt_own_python("own", "python.sh", [CPU + "x86_64", OS + "macos"])

pt_mobile_model(name = "model", src = "model.pt")
pt_op_registry(name = "ops", models = [":model"])
pt_op_registry(name = "relu", ops = ["aten::relu"])
pt_selective_library(name = "lib", registry = ":relu")
pt_model_test(name = "test", library = ":lib", model = "model.ptl")
pt_apple_framework(
    name = "Kit",
    minimum_os = {"ios": "16.2"},
    platforms = ["ios_arm64", "ios_sim_arm64", "macos_arm64"],
    registry = ":relu",
)
pt_size_test(name = "size_test", library = ":Kit", max_bytes = 1)
"""
XCRUN = """#!/bin/sh
case "$*" in
  "--find clang") echo {folder}/usr/bin/clang ;;
{cases}  *) exit 1 ;;
esac
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("hosts")
    (root / "user").mkdir()
    (root / "user/BUILD.bazel").write_text(LOAD + BUILD)
    for sdk in SDKS:
        (root / f"{sdk}.sdk").mkdir()
        (root / f"{sdk}.sdk/SDKSettings.json").write_text("{}")
    return root


def bazel(root, command, *options):
    words = [PROJECT / "tools/bazel", command, f"--package_path=%workspace%:{root}"]
    words += ["--repo_env=PT_APPLE_SDKS=", *options]
    return subprocess.run(words, cwd=PROJECT, capture_output=True, text=True)


def commands(root, target, *options):
    """The command lines of all that a target needs, by their mnemonics."""
    result = bazel(root, "aquery", "--output=jsonproto", f"deps(//user:{target})", *options)
    assert result.returncode == 0, result.stderr
    found = {}
    for action in json.loads(result.stdout)["actions"]:
        found.setdefault(action["mnemonic"], []).append(action.get("arguments", []))
    return found


def on_a_mac(root, sdks=SDKS):
    folder = root / f"xcode_{len(sdks)}"
    folder.mkdir(exist_ok=True)
    cases = "".join(
        f'  "--sdk {x.lower()} --show-sdk-path") echo {root}/{x}.sdk ;;\n' for x in sdks
    )
    (folder / "xcrun").write_text(XCRUN.format(folder=root, cases=cases))
    (folder / "xcrun").chmod(0o755)
    # The repository of the SDKs looks for xcrun again when DEVELOPER_DIR changes.
    settings = {"PATH": f"{folder}:{os.environ['PATH']}", "DEVELOPER_DIR": folder}
    return [
        "--host_platform=//user:macos_arm64",
        *(f"--repo_env={k}={settings[k]}" for k in settings),
    ]


@pytest.mark.parametrize("host", ["linux_arm64", "macos_arm64"])
def test_each_host_runs_its_own_python_and_pytorch(root, host):
    found = commands(root, "ops", f"--host_platform=//user:{host}")

    assert found["PtMobileModel"][0][0].endswith(f"pt_torch_{host}/bin/python3.11")
    assert found["PtRead"][0][0].endswith(f"pt_python_{host}/bin/python3.11")


def test_another_host_brings_a_python(root):
    host = "--host_platform=//user:intel_mac"
    assert "a_supported_machine_to_build_on" in bazel(root, "build", host, "//user:ops").stderr

    found = commands(root, "ops", host, "--extra_toolchains=//user:all")
    assert found["PtMobileModel"][0][0] == found["PtRead"][0][0] == "user/python.sh"


def test_a_mac_builds_a_framework_with_xcode_and_nothing_of_linux(root):
    found = commands(root, "Kit", *on_a_mac(root))
    links = [" ".join(words) for words in found["CppLink"]]

    assert len(links) == 3
    for triple, sdk, inside in [
        ("ios16.2", "iPhoneOS", "Kit"),
        ("ios16.2-simulator", "iPhoneSimulator", "Kit"),
        ("macos11.0", "MacOSX", "Versions/A/Kit"),
    ]:
        (link,) = (x for x in links if f"--target=arm64-apple-{triple} " in x)
        assert f"-isysroot {root}/{sdk}.sdk" in link
        assert f"-Wl,-install_name,@rpath/Kit.framework/{inside}" in link
        assert "-Wl,-force_load," in link and "-Wl,-dead_strip" in link
    for mnemonic, tool in {
        "CppCompile": "clang",
        "CppArchive": "libtool",
        "PtStrip": "strip",
    }.items():
        assert {words[0] for words in found[mnemonic]} == {f"{root}/usr/bin/{tool}"}
    text = json.dumps(found)
    for of_linux in ("/proc/", "pt_clang", "pt_python/", "lld", "--gc-sections", "--icf", "-z,"):
        assert of_linux not in text


def test_a_mac_runs_the_model_tests_of_macos_alone(root):
    def is_skipped(*options):
        result = bazel(root, "build", "--nobuild", "//user:test", *options)
        assert result.returncode == 0 or "is incompatible" in result.stderr, result.stderr
        return result.returncode != 0

    assert not is_skipped("--config=macos_arm64", *on_a_mac(root))
    assert is_skipped("--config=ios_sim_arm64", *on_a_mac(root))
    assert is_skipped("--config=macos_arm64")


def test_linux_builds_with_the_pinned_clang_and_the_users_sdks(root):
    options = [f"--repo_env=PT_APPLE_SDKS={root}", "--//toolchains:ios_minimum_os=17.0"]
    (link,) = commands(root, "lib", "--config=ios_arm64", *options)["CppLink"]

    assert link[0].endswith("pt_clang/bin/clang")
    assert {"--target=arm64-apple-ios17.0", f"{root}/iPhoneOS.sdk", "-fuse-ld=lld"} <= set(link)


@pytest.mark.parametrize("target", [["--config=ios_arm64", "//user:lib"], ["//user:Kit"]])
def test_without_an_sdk_the_build_says_what_to_install(root, target):
    for options, said in [
        ([], "Fix: build on a Mac that has Xcode"),
        ([f"--repo_env=PT_APPLE_SDKS={root}/none"], "iPhoneOS.sdk/SDKSettings.json does not exist"),
        (on_a_mac(root, ["MacOSX"]), "Fix: install Xcode"),
    ]:
        result = bazel(root, "build", *target, *options)
        assert result.returncode and result.stderr.count(said) == 1, result.stderr


def test_without_an_sdk_wildcards_skip_a_framework_and_its_size_test(root):
    skipped = bazel(root, "build", "--nobuild", "//user:size_test")
    assert "xcode_with_its_sdks" in skipped.stderr
    assert bazel(root, "query", "attr(tags, manual, //user:Kit)").stdout == "//user:Kit\n"


@pytest.mark.parametrize(
    ("attribute", "said"),
    [
        ('platforms = ["android_arm64"]', "Give a list of one or more of"),
        ('platforms = ["ios_arm64", "ios_arm64"]', "Give each once"),
        ('minimum_os = "12.0"', "the runtime needs 14.0 or later"),
        ("minimum_os = 15", "which is not a version"),
        ('minimum_os = {"tvos": "15.0"}', 'names "tvos"'),
        ('platforms = ["ios_arm64", "macos_arm64"], minimum_os = "15.0"', "what system it is of"),
        ('module_name = "my-models"', "Swift cannot import"),
    ],
)
def test_a_bad_attribute_is_named(root, attribute, said):
    (root / "bad").mkdir(exist_ok=True)
    (root / "bad/BUILD.bazel").write_text(f'{LOAD}pt_apple_framework("Kit", ":ops", {attribute})')

    assert said in bazel(root, "query", "//bad:Kit").stderr
