"""What every kind of action declares, from Bazel's graph of them. Nothing is built."""

import json
import re

import pytest
from driver import PROJECT, bazel, succeeded

ROOTS = "//app/... //app:model_ops_sources //tests/clients:entry_points //tests/jit:control_flow"
ROOTS += " //tests/c_api:kit //tests/apple:framework"
TARGETS = f"deps({' + '.join(ROOTS.split())})"
# The one absolute path that means the same to every action.
OWN_FOLDER = "/proc/self/cwd"
ABSOLUTE = re.compile(r"""(?:^|[\s=:,"'@]|^-[BIL]|idirafter|iquote|isystem)/\w""")


@pytest.fixture(scope="module")
def actions(tmp_path_factory):
    # No action runs, so any file does for the example's weights, and the model hub is not asked.
    weights = tmp_path_factory.mktemp("weights") / "model.safetensors"
    weights.touch()
    options = ["--output=jsonproto", "--noinclude_artifacts"]
    options.append(f"--repo_env=PT_APP_WEIGHTS={weights}")
    result = succeeded(bazel("aquery", *options, f"mnemonic('(Pt|Cpp).*', {TARGETS})"))
    return [action for action in json.loads(result.stdout)["actions"] if "arguments" in action]


def entries(action, field):
    return {entry["key"]: entry.get("value", "") for entry in action.get(field, ())}


def test_every_kind_of_action_is_seen(actions):
    rules = "".join(file.read_text() for file in PROJECT.glob("rules/private/**/*.bzl"))
    steps = {f"Pt{step.capitalize()}" for step in re.findall(r'run_step\(ctx, "(\w+)"', rules)}

    assert {action["mnemonic"] for action in actions} >= steps | {
        "CppArchive",
        "CppCompile",
        "CppLink",
        "PtMobileModel",
        "PtReport",
        "PtStrip",
        "PtTorchgen",
        "PtTrace",
    }


def test_each_program_is_a_pinned_or_a_built_one(actions):
    programs = {action["arguments"][0] for action in actions}

    assert not [x for x in programs if not re.match(r"external/[^/]*pt_\w+/|bazel-out/", x)]


def test_no_argument_is_an_absolute_path(actions):
    words = {word for action in actions for word in action["arguments"]}

    assert not [word for word in words if ABSOLUTE.search(word.replace(OWN_FOLDER, "."))]


def test_the_environment_holds_nothing_of_the_user(actions):
    found = {pair for x in actions for pair in entries(x, "environmentVariables").items()}
    fixed = {("PATH", "/bin:/usr/bin:/usr/local/bin"), ("PWD", OWN_FOLDER)}

    assert {name for name, _ in found - fixed} == {"PYTHONHASHSEED", "PYTHONPATH", "PYTHONUTF8"}
    assert not [value for _, value in found - fixed if ABSOLUTE.search(value)]


def test_no_action_leaves_the_sandbox_or_the_cache(actions):
    needs = {key for action in actions for key in entries(action, "executionInfo")}

    assert not [key for key in needs if re.match("local|no-|requires-network", key)]
