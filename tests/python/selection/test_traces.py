"""What a trace narrows: dtypes by default, and with only_traced_paths all that did not run."""

import dataclasses

import pytest
from selecting import INDEX, files, model, selected, trace, traced, uses

from ptmobile.catalog import index as kinds
from ptmobile.errors import InputError
from ptmobile.needs import collect, traces
from ptmobile.oplists import read_op_list
from ptmobile.selection import checks
from ptmobile.selection.contents import Contents
from ptmobile.selection.plan import make_plan

ADD, LINEAR = "aten::add.Tensor", "aten::linear"
LINEAR_2D = trace([LINEAR], ["aten::t", "aten::addmm"], addmm_impl_cpu_=["Float"])
TIGHT = traces.Narrowing(only_traced_paths=True)
ADD_FLOATS = trace([ADD], add_stub=["Float"])


def by_default(need, *ran):
    return selected(traced(need, *ran, only_traced_paths=False))


def test_by_default_a_trace_keeps_all_that_real_numbers_can_reach():
    whole, narrow = selected(uses(LINEAR)), by_default(uses(LINEAR), LINEAR_2D)
    only_for_complex = {"aten::_conj", "aten::_conj_physical", "aten::conj_physical.out"}
    assert set(whole.operators) - set(narrow.operators) <= only_for_complex
    assert set(files(whole)) - set(files(narrow)) == {"aten/src/ATen/ConjugateFallback.cpp"}
    assert narrow.dtypes["bmm"] == {"Bool", "Double", "Float", "Long"}


def test_by_default_a_trace_of_integers_keeps_the_dtypes_that_kernels_make():
    narrow = by_default(uses(ADD), trace([ADD], add_stub=["Int"]))
    assert narrow.dtypes["add_stub"] == {"Bool", "Double", "Float", "Int", "Long"}


@pytest.mark.parametrize(
    ("need", "dtype"),
    [
        (uses(ADD, dtypes=["Half"]), "Half"),
        (uses(ADD, "aten::frexp.Tensor"), "Int"),
        (uses(ADD, "aten::polar"), "ComplexFloat"),
    ],
)
def test_by_default_a_trace_keeps_the_dtypes_that_another_branch_can_make(need, dtype):
    assert dtype not in by_default(uses(ADD), ADD_FLOATS).dtypes["add_stub"]
    assert dtype in by_default(need, trace(need.roots, add_stub=["Float"])).dtypes["add_stub"]


def test_a_tight_trace_takes_nothing_from_a_default_one_beside_it():
    tight = traced(uses(LINEAR, source="tight"), LINEAR_2D)
    merged = selected(tight, traced(uses(LINEAR), LINEAR_2D, only_traced_paths=False))
    assert merged.dtypes == by_default(uses(LINEAR), LINEAR_2D).dtypes
    assert "aten::bmm" in merged.operators


@pytest.mark.parametrize(("notes", "kept"), [((), None), (("dtypes=Float,Half",), "Half")])
def test_a_trace_without_its_model_allows_for_the_dtypes_that_it_may_ask_for(notes, kept):
    stored = dataclasses.replace(
        trace([ADD, "aten::to.dtype"], add_stub=["Float"]), debug_info=notes
    )
    dtypes = selected(traces.trace_need(INDEX, stored, "trace", traces.Narrowing())).dtypes
    assert kept in dtypes["add_stub"] if kept else dtypes == {}


def test_a_trace_narrows_operators_files_and_dtypes():
    whole, narrow = selected(uses(LINEAR)), selected(traced(uses(LINEAR), LINEAR_2D))
    assert "aten::addmm" in narrow.operators
    assert "aten::matmul" in set(whole.operators) - set(narrow.operators)
    assert files(narrow) < files(whole)
    assert whole.dtypes == {}
    dtypes = make_plan(selected(traced(uses(ADD), ADD_FLOATS))).files.values()
    assert [part.dtypes["add_stub"] for part in dtypes if "add_stub" in part.dtypes] == [["Float"]]


def test_all_dtypes_narrows_operators_alone():
    selection = selected(traced(uses(LINEAR), LINEAR_2D, all_dtypes=True))
    assert "aten::matmul" not in selection.operators
    assert selection.dtypes == {}


def test_all_dtypes_widens_only_what_its_own_models_reach():
    mine = traced(uses(LINEAR), LINEAR_2D, all_dtypes=True)
    ran = trace([LINEAR, "aten::hardswish"], hardswish_cpu=["Float"])
    theirs = traced(uses(LINEAR, "aten::hardswish"), ran, LINEAR_2D)
    assert selected(theirs).dtypes["addmm_impl_cpu_"] == {"Float"}
    merged = selected(mine, theirs)
    assert "addmm_impl_cpu_" not in merged.dtypes
    assert merged.dtypes["hardswish_cpu"] == {"Float"}


def test_a_root_that_never_ran_keeps_everything_and_is_reported():
    selection = selected(traced(uses(ADD, LINEAR, "aten::cos"), trace([ADD, "aten::cos"])))
    assert selection.never_ran == {"model.ptl": [LINEAR]}
    assert {"aten::addmm", "aten::matmul", "aten::bmm"} <= set(selection.operators)
    assert "add_stub" not in selection.dtypes
    assert selection.dtypes
    heading, cost = checks.notes(selection)
    assert heading.startswith("model.ptl: no trace ran these operators")
    assert cost.startswith(f"  {LINEAR}: ")
    assert " 0 more" not in cost


@pytest.mark.parametrize(
    "other",
    [
        uses(LINEAR, source="untraced.ptl"),
        collect.names_need(INDEX, [LINEAR], "ops"),
        uses(calls=[LINEAR], scanned=True),
    ],
    ids=["untraced model", "ops", "scanned code"],
)
def test_what_was_not_traced_keeps_its_closure_and_dtypes(other):
    selection = selected(traced(uses(LINEAR), LINEAR_2D), traced(uses(ADD), ADD_FLOATS), other)
    assert {"aten::matmul", "aten::bmm"} <= set(selection.operators)
    assert selection.dtypes.keys().isdisjoint({"add_stub", "addmm_impl_cpu_"})


def test_an_untraced_model_keeps_what_loading_can_call():
    narrow = traced(uses(ADD), ADD_FLOATS)
    loading = "aten::set_.source_Storage_storage_offset"
    # With XNNPACK, the fast path of `add` reaches it too.
    assert loading not in selected(narrow, xnnpack=False).operators
    assert loading in selected(narrow, uses("aten::size"), xnnpack=False).operators


def test_traces_of_one_model_merge():
    selection = selected(traced(uses(ADD), ADD_FLOATS, trace([ADD], add_stub=["Int"])))
    assert selection.dtypes["add_stub"] == {"Float", "Int"}


def test_a_traced_sum_keeps_the_path_for_several_threads():
    total = "aten::sum.dim_IntList"
    selection = selected(traced(uses(total), trace([total], sum_cpu=["Float"])))
    assert {"aten::unsqueeze", "aten::empty.memory_format", "aten::copy_"} <= {*selection.operators}
    assert "Float" in selection.dtypes["copy_kernel"]
    assert "Half" not in selection.dtypes["sum_cpu"]


def test_a_traced_convolution_keeps_the_depthwise_path_of_armv7():
    called = ["aten::convolution", "aten::_convolution", "aten::thnn_conv2d"]
    need = traced(uses("aten::conv2d"), trace(["aten::conv2d"], called))
    selection = selected(need, xnnpack=False)
    assert "convolution_depthwise3x3_winograd_stub" in selection.names(kinds.STUB)
    assert {"aten::zeros", "aten::cat"} <= set(selection.operators)


def stored(*contents):
    return [traces.TraceFile(f"{number}.yaml", content) for number, content in enumerate(contents)]


def narrowed(models, *contents):
    needs = traces.registry_needs(INDEX, models, stored(*contents), TIGHT)
    return {need.source for need in needs if need.trace} & {m.source for m in models}, needs


def test_two_models_traced_together_keep_the_roots_of_both():
    models = [uses(ADD, source="a"), uses("aten::cos", source="b")]
    names, needs = narrowed(models, trace([ADD, "aten::cos"]))
    assert names == {"a", "b"}
    assert {ADD, "aten::cos"} <= set(Contents.of(selected(*needs)).roots)


@pytest.mark.parametrize("roots", [["aten::addmm"], [ADD], []], ids=["called", "root", "none"])
def test_a_stored_trace_leaves_a_bystander_whole(roots):
    models = [uses(LINEAR, ADD, source="traced"), uses(*roots, source="bystander")]
    assert narrowed(models, trace([LINEAR, ADD], ["aten::addmm"]))[0] == {"traced"}


def test_the_trace_of_another_model_leaves_the_only_model_whole():
    models, other = [uses(LINEAR, ADD)], trace([LINEAR, "aten::cos"], ["aten::addmm"])
    names, needs = narrowed(models, other)
    assert names == set()
    assert "aten::matmul" in selected(*needs).operators
    (note,) = traces.notes(models, stored(other, ADD_FLOATS))
    assert note.startswith("note: 0.yaml: narrows no model")


def test_each_trace_of_a_branch_narrows_the_only_model():
    names, needs = narrowed([uses(LINEAR, ADD)], LINEAR_2D, ADD_FLOATS)
    assert names == {"model.ptl"}
    assert "aten::matmul" not in selected(*needs).operators
    assert selected(*needs).dtypes["add_stub"] == {"Float"}


ADD_ONLY = dataclasses.replace(ADD_FLOATS, debug_info=(f"never_ran={LINEAR}", "never_ran=prose"))


def test_a_trace_without_its_model_keeps_the_roots_that_never_ran():
    selection = selected(*narrowed([], ADD_ONLY)[1])
    assert selection.never_ran == {"0.yaml": [LINEAR]}
    assert selection.operators == selected(traced(uses(ADD, LINEAR), ADD_FLOATS)).operators


def test_the_roots_that_never_ran_tell_whose_trace_it_is():
    models = [uses(LINEAR, ADD, source="traced"), uses(ADD, source="bystander")]
    assert narrowed(models, ADD_ONLY)[0] == {"traced"}


@pytest.mark.parametrize("text", [f"- {LINEAR}", f"operators: {{{LINEAR}: {{}}}}", "[]"])
def test_an_operator_list_is_no_trace(tmp_path, text):
    (tmp_path / "ops").write_text(text)
    with pytest.raises(InputError, match=r"ops\.yaml: is an operator list, not a trace"):
        traces.read_trace(tmp_path / "ops", "ops.yaml")


def test_a_trace_that_says_nothing_of_dtypes_keeps_them_all(tmp_path):
    (tmp_path / "t").write_text("operators: {aten::addmm: {is_root_operator: false}}")
    assert traced(uses(LINEAR), traces.read_trace(tmp_path / "t")).trace.kernel_dtypes is None


def test_a_trace_of_a_named_model_narrows_no_other():
    models = [uses(ADD, source="a"), uses(ADD, source="b")]
    named = traces.TraceFile("t", ADD_FLOATS, "a")
    needs = traces.registry_needs(INDEX, models, [named], TIGHT)
    assert [need.source for need in needs if need.trace] == ["a"]


def test_a_trace_that_includes_all_operators_narrows_nothing():
    everything = dataclasses.replace(ADD_FLOATS, include_all_operators=True)
    assert traced(uses(ADD), everything).trace is None


STORED = """\
include_all_non_op_selectives: false
build_features: []
custom_classes: [LinearOpContext]
kernel_metadata:
  copy_kernel: [Float]
operators:
  prepacked::linear_clamp_run:
    {is_root_operator: true, is_used_for_training: false, include_all_overloads: false}
  aten::contiguous:
    {is_root_operator: false, is_used_for_training: false, include_all_overloads: false}
  aten::only_in_a_server_build:
    {is_root_operator: false, is_used_for_training: false, include_all_overloads: false}
"""


@pytest.mark.parametrize("models", [[], [model("prepacked.ptl")]], ids=["alone", "with its model"])
def test_a_trace_in_the_form_of_pytorchs_tracer(tmp_path, models):
    (tmp_path / "trace.yaml").write_text(STORED)
    contents = Contents.of(selected(*narrowed(models, read_op_list(tmp_path / "trace.yaml"))[1]))
    assert contents.roots == ["prepacked::linear_clamp_run"]
    assert contents.classes == ["xnnpack.LinearOpContext"]
    assert "aten::contiguous" in contents.operators
    assert len(contents.operators) < len(Contents.of(selected(model("prepacked.ptl"))).operators)
