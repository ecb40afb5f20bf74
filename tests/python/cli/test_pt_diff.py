"""Model against model, and the gate for updates over the air."""

import dataclasses
import json
import zipfile
from pathlib import Path

import pytest
from pt_support import MODELS, contents_for, link

from ptmobile.catalog.index import load_index
from ptmobile.cli import gate
from ptmobile.cli.inputs import read_input
from ptmobile.models import read_model

RUNNABLE = [
    "control.ptl",
    "dtypes.ptl",
    "dynamic.ff",
    "math_bits.ptl",
    "methods.ptl",
    "methods_v4.ptl",
    "prepacked.ptl",
]
ROOTS = sorted(read_model(MODELS / "methods.ptl").operators)


def names(result, key):
    return {gap["name"] for gap in result.json[key]}


def write_trace(file, called, dtypes):
    """A trace of methods.ptl, in the form that the tracer writes."""
    operators = {
        name: {"is_root_operator": name in ROOTS, "include_all_overloads": False}
        for name in (*ROOTS, *called)
    }
    Path(file).write_text(json.dumps({"operators": operators, "kernel_metadata": dtypes}))


def test_two_models_are_compared(pt):
    assert pt("diff", "methods.ptl", "methods.ff") == (0, "The two need the same.\n", "")
    result = pt("diff", "methods.ptl", "prepacked.ptl", "--json")
    assert result.code == 1
    assert "prepacked::linear_clamp_run" in result.json["roots"]["added"]
    assert result.json["classes"] == {"added": ["xnnpack.LinearOpContext"], "removed": []}
    assert result.json["methods"]["removed"] == ["count"]
    assert "  - aten::relu\n" in pt("diff", "methods.ptl", "prepacked.ptl").out


@pytest.mark.parametrize("dispatch", ["dynamic", "static"])
@pytest.mark.parametrize("model", RUNNABLE)
def test_a_model_runs_on_its_own_selection(pt, model, dispatch):
    pt("select", model, "--dispatch", dispatch, "-o", "own.yaml")
    assert pt("diff", "own.yaml", model) == (0, f"{model} will run on own.yaml.\n", "")


@pytest.mark.parametrize("model", RUNNABLE)
def test_a_library_an_archive_and_a_selection_agree(pt, tmp_path, model):
    library = link(tmp_path / "lib", contents_for(model))
    with zipfile.ZipFile("lib.aar", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("jni/arm64-v8a/libother.so", b"\x7fELF")
        for abi in ("arm64-v8a", "x86_64"):
            archive.write(library, f"jni/{abi}/libdemo.so")
    pt("select", model, "-o", "own.yaml")
    for other in RUNNABLE:
        first, *rest = (pt("diff", a, other, "--json") for a in (library, "lib.aar", "own.yaml"))
        assert rest == [first, first]
        assert first.code in ((0,) if other == model else (0, 1))


def test_all_that_is_missing_is_listed(pt):
    pt("select", "methods.ptl", "-o", "own.yaml")
    result = pt("diff", "own.yaml", "dynamic.ptl", "--json")
    assert (result.code, result.json["verdict"]) == (1, "will not run")
    wanted = {"quantized::linear_dynamic", "quantized.LinearPackedParamsBase", "quantized"}
    assert names(result, "missing") >= wanted
    assert names(pt("diff", "own.yaml", "dtypes.ptl", "--json"), "missing") == {"quantized"}
    assert pt("diff", "own.yaml", "methods.pt").refuses("pt_mobile_model")


def judge(contents, *operators, **fields):
    model = read_model(MODELS / "methods.ptl")
    model = dataclasses.replace(model, operators=dict.fromkeys(operators), **fields)
    return gate.judge(load_index(), contents, model, "new.ptl")


def test_static_dispatch_registers_only_roots():
    dynamic = contents_for("methods.ptl")
    assert judge(dynamic, "aten::clamp_min").name == "will run"
    static = dataclasses.replace(dynamic, dispatch="static")
    assert "static dispatch" in judge(static, "aten::clamp_min").missing[0].detail


def test_promoted_operators_are_always_there():
    contents = contents_for("methods.ptl")
    assert judge(contents, "aten::dim", "aten::Bool.Tensor", "aten::format").name == "will run"
    assert judge(contents, "aten::len.t").name == "will not run"


def test_operators_that_no_build_has_are_verdicts():
    verdict = judge(contents_for("methods.ptl"), "aten::from_the_future", "aten::stft", "my::op")
    assert [gap.name for gap in verdict.missing] == [
        "aten::from_the_future",
        "aten::stft",
        "my::op",
    ]
    assert any("PyTorch 2.6 or older" in fix for fix in verdict.fixes)


def test_the_gate_refuses_only_what_the_build_refuses(pt):
    twins = ["quantized::linear_dynamic", "quantized::linear_dynamic_fp16"]
    assert pt("select", "--op", twins[0], "--op", twins[1], "-o", "own.yaml").code == 0
    contents = read_input(Path("own.yaml")).contents
    assert judge(contents, *twins).name == "will run"
    assert "QNNPACK always refuses" in judge(contents, twins[1]).missing[0].detail


@pytest.mark.parametrize("feature", ["conjugate", "negative"])
def test_a_stored_view_needs_its_fallback(feature):
    contents = contents_for("math_bits.ptl")
    assert judge(contents, features={feature}).name == "will run"
    without = dataclasses.replace(contents, roots=[], operators=[])
    assert [gap.name for gap in judge(without, features={feature}).missing] == [feature]


def test_a_traced_library_is_unproven_until_the_model_is_traced(pt, tmp_path):
    write_trace("float.yaml", ["aten::clamp_min"], {"mul_cpu": ["Float"]})
    pt("select", "methods.ptl", "--trace", "float.yaml", "--only-traced-paths", "-o", "own.yaml")
    library = link(tmp_path / "lib", read_input(Path("own.yaml")).contents)
    for shipped in ("own.yaml", library):
        result = pt("diff", shipped, "methods.ff", "--json")
        assert (result.code, result.json["verdict"]) == (3, "unproven")
        gap = {"kind": "dtypes", "name": "mul_cpu", "detail": "keeps only Float"}
        assert gap in result.json["unproven"]
        assert pt("diff", shipped, "methods.ff", "--trace", "float.yaml").code == 0

    write_trace("double.yaml", ["aten::clamp_min"], {"mul_cpu": ["Double"]})
    result = pt("diff", "own.yaml", "methods.ff", "--trace", "double.yaml", "--json")
    assert (result.code, names(result, "missing")) == (1, {"mul_cpu"})


def test_only_a_trace_of_the_model_can_settle_it(pt):
    write_trace("float.yaml", [], {"mul_cpu": ["Float"]})
    pt("select", "methods.ptl", "--trace", "float.yaml", "-o", "own.yaml")
    Path("list.yaml").write_text(pt("ops", "methods.ptl").out)
    Path("other.yaml").write_text("{operators: {aten::stft: {}}, kernel_metadata: {}}")
    causes = {"list": "is an operator list", "own": "is a selection", "other": "is not a trace of"}
    for name, cause in causes.items():
        result = pt("diff", "own.yaml", "methods.ptl", "--trace", f"{name}.yaml")
        assert result.refuses(f"{name}.yaml: {cause}")


def test_a_comparison_that_looks_like_the_gate_says_that_it_is_not(pt):
    write_trace("trace.yaml", [], {})
    pt("select", "methods.ptl", "-o", "own.yaml")
    for pair in (("trace.yaml", "methods.ptl"), ("methods.ptl", "own.yaml")):
        assert "this is no verdict" in pt("diff", *pair).err


def test_a_library_that_is_cut_short_gets_no_verdict(pt, tmp_path):
    library = link(tmp_path / "lib", contents_for("methods.ptl"))
    library.write_bytes(library.read_bytes()[:-100])
    assert pt("diff", library, "methods.ptl").refuses("truncated")


def test_an_operator_that_only_the_new_trace_ran_is_missing(pt):
    write_trace("old.yaml", [], {})
    write_trace("new.yaml", ["aten::clamp_min"], {})
    narrowing = ["--trace", "old.yaml", "--all-dtypes", "--only-traced-paths"]
    pt("select", "methods.ptl", *narrowing, "-o", "own.yaml")
    assert "aten::clamp_min" in names(pt("diff", "own.yaml", "methods.ff", "--json"), "unproven")
    result = pt("diff", "own.yaml", "methods.ff", "--trace", "new.yaml", "--json")
    assert names(result, "missing") == {"aten::clamp_min"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'selection":1', b'selection":9', "format 9"),
        (b'"roots":[', b'"roots":{', "damaged selection"),
        (b'"dynamic"', b'"dynamix"', "damaged selection"),
    ],
)
def test_a_damaged_contents_is_refused(pt, tmp_path, old, new, message):
    library = link(tmp_path / "lib", contents_for("methods.ptl"))
    library.write_bytes(library.read_bytes().replace(old, new))
    assert pt("diff", library, "methods.ptl").refuses(message)


def test_a_library_with_no_selection_is_refused(pt, tmp_path):
    library = link(tmp_path / "lib", contents_for("methods.ptl"))
    library.write_bytes(library.read_bytes().replace(b"rules_pytorch", b"some_other_so"))
    assert pt("diff", library, "methods.ptl").refuses("carries its selection")


def test_an_archive_of_two_runtimes_is_refused(pt, tmp_path):
    with zipfile.ZipFile("app.apk", "w") as archive:
        for model in ("methods.ptl", "prepacked.ptl"):
            archive.write(link(tmp_path / f"{model}.d", contents_for(model)), f"lib/{model}.so")
    assert pt("diff", "app.apk", "methods.ptl").refuses("different runtimes")


def test_source_needs_a_jit_runtime_with_its_overloads(pt):
    pt("select", "methods.ptl", "-o", "lite.yaml")
    assert pt("diff", "lite.yaml", "methods.pt").refuses('runtime = "jit"')
    pt("select", "methods.pt", "-o", "jit.yaml")
    assert pt("diff", "jit.yaml", "methods.pt").code == 0
    assert pt("diff", "jit.yaml", "methods.ptl").code == 0
    other = pt("diff", "jit.yaml", "control.pt", "--json")
    assert other.json["verdict"] == "will not run"
    stems = {name.partition(".")[0] for name in names(other, "missing")}
    assert stems <= read_model(MODELS / "control.pt").operators.keys()
