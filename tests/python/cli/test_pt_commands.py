"""ops, select, why and graph, and how every command fails."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from pt_support import MODELS, TOOLS, assemble, contents_for, link, run

from ptmobile.oplists import read_dependency_graph, read_op_list

LISTED = json.loads((MODELS / "listed_by_pytorch.json").read_text())
CALLS_ONES = ".data\n.quad _ZN2at4_ops4ones4callEv"


def selected(result):
    assert result.code == 0, result.err
    return result.json["operators"]


@pytest.mark.parametrize("command", ["ops", "select", "why", "diff", "report", "graph"])
def test_help_gives_json_and_exit_codes(pt, command):
    result = pt(command, "--help")
    assert result.code == 0
    assert "--json" in result.out and "exit codes" in result.out
    assert command in pt("--help").out


def test_ops_lists_what_pytorch_lists_as_an_operator_list(pt):
    result = pt("ops", "methods.ptl", "prepacked.ff")
    assert yaml.safe_load(result.out) == sorted({*LISTED["methods.ptl"], *LISTED["prepacked.ff"]})
    Path("ops.yaml").write_text(result.out)
    assert pt("ops", "ops.yaml").out == result.out


def test_ops_lists_a_torchscript_archive_and_says_what_to_do(pt):
    result = pt("ops", "methods.pt")
    assert result.code == 0
    assert "- aten::relu\n" in result.out
    assert "pt_mobile_model" in result.err
    assert (
        "pt_mobile_model" in pt("ops", "methods.pt", "--json").json["inputs"][0]["problem"]["fix"]
    )
    assert "jit=true" in pt("select", "methods.pt", "--json").json["debug_info"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_inputs_are_recognised_by_content(pt, encoding):
    Path("list.ptl").write_text("- aten::ones\r\n", encoding=encoding)
    Path("methods.ff").rename("model.yaml")
    operators = selected(pt("select", "list.ptl", "--json", "model.yaml"))
    assert operators["aten::ones"]["debug_info"] == ["list.ptl"]
    assert operators["aten::relu"]["debug_info"] == ["model.yaml"]


def test_select_writes_the_same_list_as_yaml_and_as_json(pt):
    assert pt("select", "methods.ptl", "-o", "a") == (0, "", "")
    assert pt("select", "methods.ptl", "-o", "b", "--json") == (0, "", "")
    listed = read_op_list(Path("a"))
    assert listed == read_op_list(Path("b"))
    assert listed.operators["aten::relu"].is_root_operator
    assert not listed.operators["aten::clamp_min"].is_root_operator


def test_select_honours_settings(pt):
    assert pt("select", "prepacked.ptl", "--no-xnnpack").refuses("needs XNNPACK")
    assert pt("select", "dynamic.ptl", "--no-qnnpack").refuses("needs QNNPACK")
    assert "dispatch=static" in pt("select", "--op", "aten::relu", "--dispatch", "static").out


def test_a_trace_narrows_and_all_dtypes_keeps_dtypes(pt):
    operators = {name: {"include_all_overloads": False} for name in LISTED["methods.ptl"]}
    trace = {"operators": operators, "kernel_metadata": {"cos_vml_cpu": ["Float"]}}
    Path("trace.yaml").write_text(json.dumps(trace))
    traced = pt("select", "methods.ptl", "--trace", "trace.yaml", "--json")
    tight = pt("select", "methods.ptl", "--trace", "trace.yaml", "--only-traced-paths", "--json")
    whole = pt("select", "methods.ptl", "--json")
    assert set(selected(tight)) < set(selected(traced)) == set(selected(whole))
    assert not traced.json["include_all_non_op_selectives"]
    wide = pt("select", "methods.ptl", "--trace", "trace.yaml", "--all-dtypes", "--json")
    assert wide.json["include_all_non_op_selectives"]


def test_objects_and_archives_are_scanned(pt, tmp_path):
    item = assemble(tmp_path, "glue", CALLS_ONES)
    run(tmp_path, "ar", "rc", "libglue.a", item.name)
    assert pt("ops", item.name).out == "- aten::ones\n"
    assert pt("why", "aten::ones", "libglue.a").out == "glue in libglue.a\n  -> aten::ones\n"
    item.write_bytes(item.read_bytes()[:100])
    assert pt("select", item.name).refuses("damaged object")


@pytest.mark.parametrize("source", ["methods.ptl", "selection.yaml"])
def test_why_gives_the_chain(pt, source):
    pt("select", "methods.ptl", "-o", "selection.yaml")
    chain = "methods.ptl\n  -> aten::relu\n  -> aten::clamp_min\n"
    assert pt("why", "aten::clamp_min", source) == (0, chain, "")
    steps = pt("why", "aten::clamp_min", source, "-v", "--json").json["chains"][0]["steps"]
    file = "aten/src/ATen/native/Activation.cpp"
    assert {"kind": "code", "name": "at::native::relu", "file": file} in steps
    assert pt("why", "aten::stft", source) == (1, "aten::stft is not selected.\n", "")
    assert pt("why", "aten::rellu", source).refuses("did you mean aten::relu")


def test_why_and_ops_read_a_library(pt, tmp_path):
    library = link(tmp_path / "lib", contents_for("methods.ptl"))
    assert pt("why", "aten::clamp_min", library).out.endswith("aten::relu\n  -> aten::clamp_min\n")
    assert pt("ops", library).out == pt("ops", "methods.ptl").out
    assert pt("select", library).refuses("is a runtime")


def test_why_survives_edited_notes(pt):
    selection = pt("select", "methods.ptl", "--json").json
    selection["operators"]["aten::relu"]["debug_info"] = ["called by aten::clamp_min"]
    selection["operators"]["aten::cos"]["debug_info"] = ["\x1b[2J\nmodel"]
    Path("edited.json").write_text(json.dumps(selection))
    assert pt("why", "aten::clamp_min", "edited.json").out.count("aten::relu") == 1
    assert pt("why", "aten::cos", "edited.json").out == "\\x1b[2J\\nmodel\n  -> aten::cos\n"


def write_graph(edges):
    nodes = [{"name": a, "depends": [{"name": b}]} for a, b in edges.items()]
    Path("edges.yaml").write_text(yaml.safe_dump(nodes))


def test_a_graph_adds_the_edges_that_are_reached(pt):
    write_graph(
        {
            "aten::mul": "my::op",
            "my::op": "aten::tril",
            "aten::stft": "aten::triu",
            "__BASE__": "aten::erf",
            "__ROOT__": "aten::erfc",
        }
    )
    operators = selected(pt("select", "methods.ptl", "--graph", "edges.yaml", "--json"))
    assert {"my::op", "aten::tril", "aten::erf"} <= operators.keys()
    assert not {"aten::triu", "aten::erfc"} & operators.keys()
    assert operators["aten::tril"]["debug_info"] == ["the edges of my::op in edges.yaml"]
    Path("train.yaml").write_text("operators: {aten::relu: {is_used_for_training: true}}")
    assert "aten::erfc" in selected(pt("select", "train.yaml", "--graph", "edges.yaml", "--json"))


@pytest.mark.parametrize("edge", [{"aten::rellu": "aten::erf"}, {"aten::erf": "aten::rellu"}])
def test_a_misspelt_edge_is_refused(pt, edge):
    write_graph(edge)
    result = pt("select", "methods.ptl", "--graph", "edges.yaml")
    line = Path("edges.yaml").read_text().partition("rellu")[0].count("\n") + 1
    assert result.refuses(f"edges.yaml:{line}: ")
    assert "did you mean aten::relu" in result.err


@pytest.mark.parametrize("name", ["atne::conv2d", "Aten::linear", "quantised::conv2d.new"])
def test_a_misspelt_namespace_is_noted(pt, name):
    Path("ops.yaml").write_text(f"- my::relu\n- {name}\n")
    result = pt("select", "ops.yaml")
    assert result.code == 0
    (note,) = result.err.splitlines()
    assert note.startswith(f"note: ops.yaml:2: {name} is taken as a custom operator. Is it ")


def test_a_list_may_name_instructions_and_whole_class_names(pt):
    Path("ops.yaml").write_text("[aten::t, prim::Constant, prim::ListConstruct]")
    Path("plain.yaml").write_text("[aten::t]")
    old, plain = (selected(pt("select", name, "--json")) for name in ("ops.yaml", "plain.yaml"))
    assert old.keys() == plain.keys()
    Path("classes.yaml").write_text("custom_classes: [xnnpack.LinearOpContext]")
    assert pt("select", "classes.yaml", "--json").json["custom_classes"] == ["LinearOpContext"]


def test_the_output_never_replaces_a_model_or_a_library(pt, tmp_path):
    library = link(tmp_path / "lib", contents_for("methods.ptl"))
    for command, file in (("select", Path("methods.ptl")), ("report", library)):
        before = file.read_bytes()
        assert pt(command, file, "-o", file.resolve()).refuses("both an input and the output")
        assert file.read_bytes() == before


def test_a_huge_zip_directory_is_never_opened(pt):
    with zipfile.ZipFile("huge.apk", "w") as archive:
        for number in range(300):
            archive.writestr(f"{number:060000}.so", "")
    assert pt("ops", "huge.apk").refuses("zip directory exceeds")


def test_our_graph_covers_a_selection_and_adds_nothing_to_it(pt):
    assert pt("graph", "-o", "graph.yaml").code == 0
    graph = read_dependency_graph(Path("graph.yaml"))
    assert "aten::clamp_min" in graph["aten::relu"]
    reached, pending = set(), ["__BASE__", *LISTED["methods.ptl"]]
    while pending:
        reached.add(name := pending.pop())
        pending += graph[name] - reached
    assert reached >= selected(pt("select", "methods.ptl", "--json")).keys()
    assert pt("select", "methods.ptl", "--graph", "graph.yaml") == pt("select", "methods.ptl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("opps", "invalid choice"),
        ("ops", "pt ops --help"),
        ("ops absent.ptl", "does not exist"),
        ("ops .", "is a directory"),
        ("ops empty", "is empty"),
        ("ops pointer", "Git LFS"),
        ("ops page", "web page"),
        ("ops methods.ptl state_dict.pt", "state_dict"),
        ("ops missing.ptl", "is not a PyTorch model"),
        ("why aten::ones glue.cc", "name the object file"),
        ("select", "nothing to select for"),
        ("select --op relu", "not an operator's name"),
        ("select methods.ptl --trace absent.yaml", "cannot be read"),
        ("select methods.ptl -o absent/out.yaml", "cannot be written"),
        ("select methods.ptl -o .", "cannot be written"),
        ("diff methods.ptl methods.ff --trace empty", "applies only"),
        ("report methods.ptl", "not a library"),
        ("report absent.so", "does not exist"),
    ],
)
def test_bad_input_gives_one_message(pt, arguments, message):
    Path("empty").touch()
    Path("missing.ptl").write_text("Entry not found")
    Path("glue.cc").write_text("at::Tensor Ones() { return at::ones({3}); }\n")
    Path("pointer").write_text("version https://git-lfs.github.com/spec/v1\n")
    Path("page").write_text("<!doctype html>\n<p>Sign in\n")
    assert pt(*arguments.split()).refuses(message)


def test_a_failure_leaves_the_output_alone(pt):
    Path("out.yaml").write_text("before")
    files = sorted(os.listdir())
    assert pt("select", "methods.ptl", "state_dict.pt", "-o", "out.yaml").code == 2
    assert Path("out.yaml").read_text() == "before"
    assert sorted(os.listdir()) == files


def run_module(*arguments, environment=(), **options):
    variables = {**os.environ, "PYTHONPATH": str(TOOLS), **dict(environment)}
    command = [sys.executable, "-m", "ptmobile", *map(str, arguments)]
    return subprocess.run(command, env=variables, stderr=subprocess.PIPE, check=False, **options)


@pytest.mark.parametrize("command", ["ops", "select"])
def test_a_closed_pipe_is_silent(command):
    reader, writer = os.pipe()
    os.close(reader)
    result = run_module(command, MODELS / "methods.ptl", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_paths_are_relative_to_where_bazel_run_was_typed(tmp_path):
    runfiles = tmp_path / "pt.runfiles/_main"
    runfiles.mkdir(parents=True)
    environment = {"BUILD_WORKING_DIRECTORY": str(MODELS)}
    options = {"environment": environment, "stdout": subprocess.PIPE}
    assert b"aten::relu" in run_module("ops", "methods.ptl", cwd=runfiles, **options).stdout
    assert run_module("ops", "methods.ptl", cwd=tmp_path, **options).returncode == 2
