"""The Buck macros, as far as they go without a compile. test_pt_build.py links a program."""

import json
import shutil
import sys

import pytest
import starlark_go
from buck import Package, evaluate
from driver import PROJECT

HOSTILE = ["a b", "it's", '"$(touch x)" `y` $HOME', "\\$(location x)", "new\nline", "*"]


def script(path, text):
    path.write_text(f"#!{sys.executable}\nimport json, sys\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def pt(tmp_path):
    shutil.copytree(PROJECT / "tests/consumer", tmp_path, dirs_exist_ok=True)
    run = "from ptmobile.cli.main import main; sys.exit(main())"
    return script(tmp_path / "pt", f"sys.path.insert(0, {str(PROJECT / 'tools')!r}); {run}")


def test_every_attribute_of_a_registry_reaches_the_saved_one(pt, tmp_path):
    (tmp_path / "ops.yaml").write_text("- aten::relu\n")
    (tmp_path / "edges.yaml").write_text("- name: my::op\n  depends:\n  - name: aten::relu\n")
    shutil.copy(PROJECT / "tests/python/selection/stored/trace_v1.yaml", tmp_path)
    text = """
pt_op_registry(name = "base", op_lists = ["ops.yaml"], traces = ["trace_v1.yaml"])
pt_op_registry(
    name = "team", deps = [":base"], models = ["model.pt", "model.ptl"], ops = ["aten::ones"],
    inputs = {"model.ptl": ["x.npy"]}, expected = {"model.ptl": ["y.npy"]}, srcs = ["app.cc"],
    custom_names = ["my::op"], dependency_graphs = ["edges.yaml"], all_dtypes = True,
    only_traced_paths = True, torchvision = True, training = True, visibility = ["PUBLIC"],
)
"""
    saved = Package(tmp_path, text, pt).path(":team")
    base, team = json.loads((saved / "registry.json").read_text())["registries"]

    assert base["op_lists"] and base["traces"] and base["training"] and not base["all_dtypes"]
    assert [key for key, value in team.items() if not value] == ["op_lists", "traces"]
    assert [(x["name"], len(x["inputs"]), len(x["expected"])) for x in team["models"]] == [
        ("model.pt", 0, 0),
        ("model.ptl", 1, 1),
    ]
    assert not [file for file in saved.rglob("*") if file.is_symlink()]


def test_a_registry_refuses_bad_input_at_its_own_target(pt, tmp_path):
    result = Package(tmp_path, 'pt_op_registry(name = "r", ops = ["aten::conv2b"])', pt).run("r")

    assert result.returncode == 2 and "did you mean aten::conv2d" in result.stderr


@pytest.mark.parametrize("text", HOSTILE)
def test_names_and_flags_reach_pt_as_they_were_written(tmp_path, text):
    echo = script(tmp_path / "p t", "print(json.dumps(sys.argv[1:]))")
    word = json.dumps(text)
    library = f"""pt_selective_library(
        name = "lib", models = [{word}], copts = [{word}], linkopts = [{word}], exports = [{word}],
        srcs = ["a.cc"], runtime = "jit", target = "android_arm64", options = ["--no-test"])"""
    result = Package(tmp_path, library, echo).run("lib_kit")

    assert json.loads(result.stdout) == [
        *("build", "--name=lib", "--runtime=jit", f"--model=files/{text}"),
        *("--src=files/a.cc", f"--export={text}", f"--copt={text}", f"--linkopt={text}"),
        *("--no-test", "--target", "android_arm64", "-o", "../out"),
    ]


def test_registries_with_like_labels_get_different_names():
    labels = [("a/b", "c"), ("a", "b-c"), ("a-b", "c"), ("a", "b.c"), ("a", "b_c")]
    labels += [("x" + "a" * 200, "c"), ("y" + "a" * 200, "c")]
    commands = {
        evaluate(f'pt_op_registry(name = "{name}")', package)[name]["cmd"]
        for package, name in labels
    }

    assert len(commands) == len(labels)
    assert max(map(len, commands)) < 150


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('pt_op_registry(name = "r", ops = "aten::add")', "`ops` must be a list"),
        ('pt_op_registry(name = "r", training = "no")', "must be True or False"),
        ('pt_op_registry(name = "r", models = ["a"], inputs = ["x.npy"])', "must be a dict"),
        ('pt_op_registry(name = "r", models = ["a"], inputs = {"b": []})', "must be a dict"),
        ('pt_op_registry(name = "r", inputs = {"b": []})', "there are none"),
        ('pt_selective_library(name = "lib")', "nothing says what this runtime is for"),
    ],
)
def test_a_wrong_attribute_fails_as_the_file_loads(text, message):
    with pytest.raises(starlark_go.EvalError, match=message):
        evaluate(text)
