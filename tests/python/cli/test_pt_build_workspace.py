"""What `pt build` asks Bazel for, read from the workspaces that `--eject` writes."""

import dataclasses
import json
import os
import platform
import shlex
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import starlark_go
from pt_support import TOOLS

from ptmobile.builder import workspace
from ptmobile.cases import read_inputs, write_plain

PROJECT = TOOLS.parent
RULES = [
    *("cc_library", "pt_android_archive", "pt_cc_archive", "pt_mobile_model", "pt_model_test"),
    *("pt_model_trace", "pt_op_registry", "pt_selective_library", "pt_apple_framework"),
]
HOSTILE = [
    'a"), fail("b',
    "$(touch x) `y` 'z'",
    "line\nbreak\x1b[2J",
    "back\\slash:colon",
    "@x",
    "BUILD",
    "模型",
    "\udcff",
    "long" * 60,
]


@pytest.fixture(autouse=True)
def files(pt, monkeypatch):
    """The copy of the rules has a test of its own."""
    monkeypatch.setattr(workspace, "rules", dict)
    for name in ("model.pt", "model.ptl", "x.npy", "y.npy"):
        shutil.copy(PROJECT / "tests/consumer" / name, name)
    shutil.copy(PROJECT / "tests/exported/stored/2.6.pt2", "old.pt2")
    shutil.copy(PROJECT / "tests/exported/stored/2.14.pt2", "new.pt2")
    Path("ops.yaml").write_text("- aten::relu\n")
    Path("op.cc").write_text("")


@pytest.fixture
def targets(pt):
    """Ejects into `w`, and evaluates its BUILD file. Gives each rule's calls."""

    def eject(*arguments):
        shutil.rmtree("w", ignore_errors=True)
        result = pt("build", "--eject", "w", *arguments)
        assert result.code == 0, result.err
        loads, _, text = Path("w/BUILD.bazel").read_text().partition("\n\n")
        rules = [rule for rule in RULES if f'"{rule}"' in loads]
        starlark = starlark_go.Starlark()
        recorders = (f"def {x}(**given): calls['{x}'].append(given)\n" for x in rules)
        starlark.exec(f"calls = {json.dumps({x: [] for x in rules})}\n{''.join(recorders)}{text}")
        return starlark.get("calls")

    return eject


def options():
    return [x.split()[1] for x in Path("w/.bazelrc").read_text().splitlines() if x[:5] == "build"]


def test_a_lite_model_is_neither_converted_nor_run(targets):
    calls = targets("model.ptl", "ops.yaml", "--op", "aten::ones")

    assert calls == {
        "pt_op_registry": [
            {
                "name": "ptmobile_ops",
                "models": ["models/model.ptl"],
                "op_lists": ["lists/ops.yaml"],
                "ops": ["aten::ones"],
            }
        ],
        "pt_selective_library": [
            {"name": "ptmobile", "exports": ["c"], "registry": ":ptmobile_ops"}
        ],
        "pt_cc_archive": [
            {"name": "ptmobile_kit", "library": ":ptmobile", "models": ["models/model.ptl"]}
        ],
    }
    assert Path("w/models/model.ptl").read_bytes() == Path("model.ptl").read_bytes()


def test_apples_targets_give_one_framework_whose_selection_is_tested_here(targets):
    apple = ["--target=ios_arm64", "--target=macos_arm64", "--minimum-os=macos=13.0"]
    calls = targets("model.ptl", "--inputs", "x.npy", "--name=Kit", *apple)

    assert calls["pt_apple_framework"] == [
        {
            "name": "Kit_apple",
            "minimum_os": {"macos": "13.0"},
            "module_name": "Kit",
            "platforms": ["ios_arm64", "macos_arm64"],
            "registry": ":Kit_ops",
        }
    ]
    assert calls["pt_selective_library"] == [{"name": "Kit", "registry": ":Kit_ops"}]
    assert calls["pt_model_test"][0]["library"] == ":Kit"
    assert not [option for option in options() if option.startswith("--config")]


def test_on_a_mac_the_default_is_a_kit_for_that_mac(targets, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    calls = targets("model.ptl", "--inputs", "x.npy")

    assert {"pt_cc_archive", "pt_model_test"} <= calls.keys()
    assert not [option for option in options() if option.startswith("--config")]


def test_inputs_check_the_conversion_and_trace_and_test_its_result(targets):
    calls = targets("model.pt", "--inputs", "x.npy", "--expected", "y.npy")
    (converted,), (trace,) = calls["pt_mobile_model"], calls["pt_model_trace"]
    (test,), (registry,) = calls["pt_model_test"], calls["pt_op_registry"]

    assert converted["inputs"] == trace["inputs"] == test["inputs"] == ["inputs/model/x.npy"]
    assert trace["model"] == test["model"] == ":" + converted["name"]
    assert test["expected"] == ["inputs/model/y.npy"]
    assert registry["traces"] == [":" + trace["name"]]


@pytest.mark.parametrize("name", ["old.pt2", "new.pt2"])
def test_an_exported_model_runs_on_its_example_if_it_has_one(targets, name):
    os.rename(name, "renamed.bin")
    calls = targets("renamed.bin")
    assert calls["pt_mobile_model"][0]["src"] == "models/renamed.pt2"
    assert len(calls["pt_model_trace"]) == len(calls["pt_model_test"]) == 1

    with zipfile.ZipFile("renamed.bin") as whole, zipfile.ZipFile("bare.pt2", "w") as bare:
        for record in whole.namelist():
            bare.writestr(record, b"" if "_inputs" in record else whole.read(record))
    assert not {"pt_model_trace", "pt_model_test"} & targets("bare.pt2").keys()


@pytest.mark.parametrize(
    ("arguments", "steps", "optimize"),
    [
        ([], "convert trace test", True),
        (["--no-trace"], "convert test", True),
        (["--no-test", "--no-optimize"], "convert trace", False),
        (["--no-xnnpack"], "convert trace test", False),
        (["--training"], "convert test", False),
        (["--runtime=jit"], "test", None),
        (["--target=linux_arm64"], "convert trace test", True),
        (["--target=android_arm64"], "convert trace", True),
        (["--aar"], "convert trace test", True),
    ],
)
def test_which_steps_run(targets, arguments, steps, optimize):
    calls = targets("model.pt", *arguments, "--inputs", "x.npy")
    rules = {"convert": "pt_mobile_model", "trace": "pt_model_trace", "test": "pt_model_test"}

    assert [step for step, rule in rules.items() if rule in calls] == steps.split()
    for call in calls.get("pt_mobile_model", []):
        assert call.get("optimize", True) is optimize


def test_platforms_and_settings(targets):
    targets("model.ptl", "--target=android_armv7", "--min-sdk=29", "--dispatch=static")
    assert options()[1:] == [
        "--config=android_armv7",
        "--@rules_pytorch_mobile//toolchains:android_api_level=29",
        "--config=static_dispatch",
    ]

    both = ["--target=android_arm64", "--target=android_x86_64"]
    (archive,) = targets("model.ptl", "--aar", "--min-sdk=29", *both)["pt_android_archive"]
    assert (archive["abis"], archive["min_sdk"]) == (["arm64-v8a", "x86_64"], 29)
    assert options() == ["--incompatible_strict_action_env"]


def test_each_model_has_its_own_inputs(targets):
    first = ["--model", "model.ptl", "--inputs", "x.npy", "x.npy"]
    second = ["--model", "methods.pt", "--inputs", "y.npy", "--preserve-method", "other"]
    calls = targets("dtypes.ptl", *first, *second)

    assert {x["model"]: x["inputs"] for x in calls["pt_model_test"]} == {
        "models/model.ptl": ["inputs/model/x.npy", "inputs/model/x-2.npy"],
        ":converted/methods": ["inputs/methods/y.npy"],
    }
    assert calls["pt_mobile_model"][0]["preserved_methods"] == ["other"]


def test_case_files_give_the_same_calls_from_their_new_place(targets):
    Path("cases").mkdir()
    np.save("cases/x.npy", np.arange(3))
    arguments = [
        {"npy": "../x.npy"},
        {"tuple": [{"npy": "x.npy"}]},
        {"dict": {"npy": "text"}},
        1e400,
    ]
    Path("cases/a.json").write_text(json.dumps({"args": arguments, "expected": {"npy": "x.npy"}}))
    given = ["y.npy", "cases/a.json", "x.npy"]
    (test,) = targets("model.ptl", "--inputs", *given)["pt_model_test"]

    def calls(paths):
        found = read_inputs([Path(path) for path in paths])
        write_plain(Path("plain"), [dataclasses.replace(case, origin="") for case in found])
        return Path("plain").read_bytes()

    assert len(test["inputs"]) == 4
    assert calls(f"w/{path}" for path in test["inputs"]) == calls(given)


def test_custom_operators_reach_the_library_and_each_tracer(targets):
    for name in ("ops/op.cc", "ops/detail/op.h", "api/api.c", "api/api.h"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    more = ["--src=api/api.c", "--src=api/api.h", "--torchvision", "--custom-name=my::*"]
    calls = targets("model.ptl", "ops/op.cc", "ops/detail/op.h", *more, "--inputs", "x.npy")
    (code,), (library,) = calls["cc_library"], calls["pt_selective_library"]
    custom, registry = calls["pt_op_registry"]

    assert code["srcs"] == ["src/ops/op.cc"] and code["alwayslink"]
    assert code["hdrs"] == ["src/ops/detail/op.h", "src/api/api.h"]
    assert custom["deps"] == [":" + code["name"], "@rules_pytorch_mobile//runtime/torchvision"]
    assert custom["custom_names"] == ["my::*"]
    assert calls["pt_model_trace"][0]["deps"] == registry["deps"] == [":" + custom["name"]]
    assert (library["srcs"], library["exports"]) == (["src/api/api.c"], ["c", "srcs"])
    assert calls["pt_cc_archive"][0]["hdrs"] == ["src/api/api.h"]


@pytest.mark.parametrize("name", HOSTILE, ids=range(len(HOSTILE)))
def test_no_file_name_becomes_code_or_a_package(targets, name):
    shutil.copy("model.pt", name)
    for source in ("x.npy", "ops.yaml", "op.cc"):
        shutil.copy(source, name + Path(source).suffix)
    calls = targets(name, f"{name}.yaml", f"{name}.cc", "--inputs", f"{name}.npy")
    labels = [calls["pt_mobile_model"][0]["src"], *calls["pt_model_test"][0]["inputs"]]
    labels += [*calls["pt_op_registry"][-1]["op_lists"], *calls["cc_library"][0]["srcs"]]

    assert all(shlex.quote(x) == x and ":" not in x and Path("w", x).is_file() for x in labels)
    packages = [
        x for x in Path("w").rglob("*") if x.name in ("BUILD", "BUILD.bazel") and x.is_file()
    ]
    assert packages == [Path("w/BUILD.bazel")]


@pytest.mark.parametrize("text", [x for x in HOSTILE if x != "\udcff"], ids=range(len(HOSTILE) - 1))
def test_the_text_of_an_option_stays_text(targets, text):
    given = [f"--{flag}={text}" for flag in ("copt", "linkopt", "export", "custom-name")]
    Path("api.cc").touch()
    calls = targets("model.ptl", "op.cc", "--src=api.cc", *given)
    (library,), (flag,) = calls["pt_selective_library"], calls["cc_library"][0]["copts"]

    assert library["copts"] == library["linkopts"] == library["exports"] == [text]
    assert calls["pt_op_registry"][0]["custom_names"] == [text]
    assert "$" not in flag.replace("$$", "") and shlex.split(flag.replace("$$", "$")) == [text]


def test_the_workspace_carries_the_rules(pt, monkeypatch, tmp_path):
    monkeypatch.undo()
    assert pt("build", tmp_path / "model.ptl", "--eject", tmp_path / "w").code == 0
    rules = tmp_path / "w/rules_pytorch_mobile"

    assert os.access(rules / "tools/bazel", os.X_OK)
    assert (rules / "tools/ptmobile/steps/__main__.py").is_file()
    assert not list(rules.rglob("__pycache__")) and not (rules / "tests").exists()


def save(pt, name, *arguments):
    result = pt("build", "--save-registry", name, "--name", name, *arguments)
    assert result.code == 0, result.err


def test_saved_registries_merge_once_each_and_keep_their_settings(pt, targets):
    save(pt, "base", "model.pt", "op.cc", "--only-traced-paths", "--inputs", "x.npy")
    save(pt, "left", "base", "model.ptl")
    save(pt, "right", "base", "ops.yaml")
    for gone in ("model.pt", "model.ptl", "x.npy"):
        os.remove(gone)
    shutil.rmtree("base")
    calls = targets("left", "right")
    custom, base, left, right, own = calls["pt_op_registry"]

    assert base["only_traced_paths"] and base["models"] == [":registries/base/converted/model"]
    assert left == {"name": "ptmobile_2_ops", "models": ["registries/left/models/model.ptl"]}
    assert right["op_lists"] == ["registries/right/lists/ops.yaml"]
    assert own["deps"] == [":" + x["name"] for x in (base, left, right, custom)]
    assert len(calls["cc_library"]) == len(calls["pt_model_test"]) == 1


def test_training_reaches_a_registry_by_any_way(pt, targets):
    save(pt, "base", "model.pt")
    save(pt, "trained", "base", "--training")
    base, *_ = targets("base", "trained")["pt_op_registry"]

    assert base["training"]


def test_two_registries_of_one_name_are_refused(pt):
    save(pt, "team", "model.ptl")
    os.rename("team", "earlier")
    shutil.copy("dtypes.ptl", "model.ptl")
    save(pt, "team", "model.ptl")

    assert pt("build", "earlier", "team", "--eject", "w").refuses("two different registries")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version": 1', '"version": 2'),
        ("team/models/model.ptl", "../model.ptl"),
        ("team/models/model.ptl", "team/models/gone.ptl"),
        ('"name": "model.ptl"', '"name": "../model.ptl"'),
        ('"name": "team"', '"name": "a/b"'),
        ('"ops": []', '"ops": "aten::add"'),
        ('"trace": true', '"trace": 1'),
        ("{", ""),
    ],
)
def test_a_damaged_registry_is_refused(pt, old, new):
    save(pt, "team", "model.ptl")
    listing = Path("team/registry.json")
    listing.write_text(listing.read_text().replace(old, new))

    assert pt("build", "team", "--eject", "w").refuses("registry.json: is damaged")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("", "nothing to build for"),
        ("gone.ptl", "gone.ptl: "),
        ("gone.cc", "gone.cc: is not a file"),
        ("state_dict.pt", "It holds weights"),
        ("half_linear.ptl", "only server backends implement"),
        ("prepacked.ptl --no-xnnpack", "and --no-xnnpack leaves XNNPACK out"),
        ("--op aten::conv2b", "did you mean aten::conv2d"),
        ("model.ptl --trace ops.yaml", "give it without --trace"),
        ("model.ptl model.pt", "would be models/model.ptl in the result, and so would model.ptl"),
        ("model.ptl dtypes.ptl --inputs x.npy", "does not say which model"),
        ("model.ptl --inputs x.npy dtypes.ptl", "Name models before --inputs"),
        ("model.ptl --inputs gone.npy", "gone.npy: cannot read it"),
        ("model.ptl --expected y.npy", "give --inputs too"),
        ("model.ptl op.cc --src op.cc", "name each source once"),
        ("model.ptl --src ops.yaml", "is not C or C++ source"),
        ("model.ptl --name a/b", "cannot be part of a file's name"),
        ("model.ptl --target ios", "invalid choice"),
        ("model.ptl --target linux_arm64 --target linux_armv7", "a kit is for one platform"),
        ("model.ptl --aar --target linux_arm64", "is not for linux_arm64"),
        ("model.ptl --target ios_arm64 --target linux_arm64", "a kit is for one platform"),
        ("model.ptl --target ios_arm64 --export c", "does not apply to a framework"),
        ("model.ptl --target ios_arm64 --name my-models", "Swift cannot import"),
        ("model.ptl --target ios_arm64 --minimum-os 12.0", "give 14.0 or more"),
        ("model.ptl --target ios_arm64 --minimum-os new", "is not a version"),
        ("model.ptl --minimum-os 15.0", "name an Apple --target"),
        ("model.ptl --aar --export c", "does not apply to --aar"),
        ("model.ptl --min-sdk 29", "add --aar or an Android --target"),
        ("model.ptl --aar --min-sdk 19", "give 21 or more"),
        ("model.ptl --eject w", "not allowed with"),
    ],
)
def test_bad_input_is_one_message_before_anything_is_installed(pt, monkeypatch, arguments, text):
    monkeypatch.setenv("PT_MOBILE_CACHE", "cache")

    assert pt("build", "-o", "out", *arguments.split()).refuses(text)
    assert not Path("out").exists() and not Path("cache").exists()


def test_what_is_not_part_of_a_registry_is_refused(pt):
    assert pt("build", "model.ptl", "--save-registry", "r").refuses("add --name")
    assert pt("build", "model.ptl", "--save-registry", "r", "--aar").refuses("not part of")


def test_an_ejected_workspace_is_never_overwritten(pt, targets):
    targets("model.ptl")

    assert pt("build", "model.ptl", "--eject", "w").refuses("w: is not empty")


def test_a_name_in_a_message_cannot_move_the_cursor(pt):
    assert pt("build", "a\n\x1b[2J.ptl", "--eject", "w").refuses("a\\n\\x1b[2J.ptl")
