"""Needs merge to their union, in any order, and the outputs are plain data."""

import dataclasses
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selecting import FIXTURES, INDEX, files, model, selected, step, trace, traced, uses

from ptmobile.binary import FORMATS
from ptmobile.catalog.index import load_index
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.errors import InputError
from ptmobile.generate.stubs import torch_stub
from ptmobile.link import seal
from ptmobile.models import read_model
from ptmobile.needs import collect
from ptmobile.needs.need import dump_needs, load_needs, summary
from ptmobile.oplists import (
    OperatorEntry,
    OpList,
    dump_dependency_graph,
    dump_op_list,
    read_op_list,
)
from ptmobile.selection.contents import Contents, selection_list
from ptmobile.selection.plan import Plan, make_plan

SEEDED = settings(max_examples=25, derandomize=True, deadline=None, database=None)
OPERATORS = [
    *("aten::add.Tensor", "aten::add.Scalar", "aten::mul.Tensor", "aten::cos", "aten::linear"),
    *("aten::conj", "aten::mean.dim", "aten::size", "quantized::add"),
]
DTYPES = st.dictionaries(
    st.sampled_from(["add_stub", "mul_cpu", "sum_cpu"]),
    st.sets(st.sampled_from(["Float", "Int", "Half"]), min_size=1),
)


@st.composite
def needs(draw):
    roots = draw(st.lists(st.sampled_from(OPERATORS), min_size=1, max_size=3, unique=True))
    need = uses(*roots, source=draw(st.sampled_from("abc")))
    kind = draw(st.sampled_from(["model", "traced", "scanned"]))
    if kind == "traced":
        ran = roots[: draw(st.integers(1, len(roots)))]
        how = {"all_dtypes": draw(st.integers(0, 5)) == 5, "only_traced_paths": draw(st.booleans())}
        return traced(need, trace(ran, **draw(DTYPES)), **how)
    calls = [name for name in roots if INDEX.operators[name].symbol]
    return dataclasses.replace(need, roots=[], calls=calls) if kind == "scanned" else need


@SEEDED
@given(st.lists(needs(), min_size=2, max_size=4), st.randoms(use_true_random=False))
def test_order_and_repetition_change_nothing(parts, random):
    shuffled = random.sample(parts * 2, 2 * len(parts))
    assert make_plan(selected(*parts)).dump() == make_plan(selected(*shuffled)).dump()


@SEEDED
@given(st.lists(needs(), min_size=2, max_size=3))
def test_a_merge_holds_all_that_each_part_does(parts):
    # Scanned code loads no model, so it needs none of what loading can call.
    loads_nothing = traced(uses("aten::size"), trace(["aten::size"]))
    merged = selected(*parts, loads_nothing)
    for part in (selected(need, loads_nothing) for need in parts):
        assert set(part.operators) <= set(merged.operators)
        assert set(Contents.of(part).roots) <= set(Contents.of(merged).roots)
        assert files(part) <= files(merged)
        for tag in {tag for _, definition in part.definitions for tag in definition.tags}:
            kept = set(merged.dtypes.get(tag, SCALAR_TYPES))
            assert set(part.dtypes.get(tag, SCALAR_TYPES)) <= kept, tag


@SEEDED
@given(st.lists(needs(), min_size=4, max_size=12))
def test_a_summary_selects_the_same(parts):
    kept = list(summary(parts))
    assert list(summary(kept + parts)) == kept
    assert selection_list(selected(*kept)) == selection_list(selected(*parts))


def test_a_summary_does_not_grow_with_the_number_of_models():
    models = [uses(*OPERATORS[: n % 3 + 1], source=str(n)) for n in range(100)]
    assert [need.source for need in summary(models)] == ["0", "1", "2"]


def listed(**entries):
    operators = {f"aten::{name}": OperatorEntry(*flags) for name, flags in entries.items()}
    return collect.list_need(INDEX, OpList(operators), "ops.yaml")


def test_flags_are_unions():
    left = listed(cos=(True, False, False), sin=(False, False, False), tan=(False, False, False))
    right = listed(cos=(False, True, False), sin=(True, False, False))
    entries = selection_list(selected(left, right)).operators
    flags = {name: (e.is_root_operator, e.is_used_for_training) for name, e in entries.items()}
    assert flags["aten::cos"] == (True, True)
    assert flags["aten::sin"] == (True, False)
    assert flags["aten::tan"] == (False, False)


def test_a_name_without_an_overload_stands_for_all():
    def roots(*names):
        return set(Contents.of(selected(collect.names_need(INDEX, names, "ops"))).roots)

    assert roots("aten::cos") == {"aten::cos", "aten::cos.out", *INDEX.overloads["aten::cos"]}
    assert roots("aten::add.Tensor", "aten::add.out") == {"aten::add.Tensor", "aten::add.out"}


def test_static_dispatch_registers_only_what_is_looked_up():
    parts = uses("aten::linear"), uses(calls=["aten::ones"])
    static, dynamic = (make_plan(selected(*parts, dispatch=d)) for d in ("static", "dynamic"))
    assert static.registered == ["aten::linear"]
    assert {"aten::addmm", "aten::ones"} <= set(static.called) <= set(dynamic.registered)


@pytest.mark.parametrize("narrowed", [False, True])
def test_the_selection_reads_back(tmp_path, narrowed):
    need = model("methods.ptl")
    need = traced(need, trace(need.roots, add_stub=["Float"])) if narrowed else need
    written = selection_list(selected(need, *([] if narrowed else [model("prepacked.ptl")])))
    (tmp_path / "selection.yaml").write_text(dump_op_list(written))
    assert read_op_list(tmp_path / "selection.yaml") == written
    assert written.operators["aten::cos"].debug_info == ("methods.ptl",)
    assert written.kernel_dtypes.get("add_stub") == ({"Float"} if narrowed else None)


def test_needs_and_plans_read_back(tmp_path):
    parts = [traced(model("methods.ptl"), trace(["aten::cos"], add_stub=["Int"])), uses("aten::t")]
    (tmp_path / "needs.json").write_text(dump_needs(parts))
    plan = make_plan(selected(*load_needs(tmp_path / "needs.json")))
    assert plan.dump() == make_plan(selected(*parts)).dump()
    (tmp_path / "plan.json").write_text(plan.dump())
    assert Plan.load(tmp_path / "plan.json").dump() == plan.dump()


def test_steps_give_the_same_bytes_under_any_hash_seed_and_import_no_torch(tmp_path):
    need = model("methods.ptl")
    ran = trace(need.roots[1:], ["aten::clamp_min"], mul_cpu=["Float", "Int", "Half"])
    (tmp_path / "t").write_text(dump_op_list(ran))
    commands = [
        ["read", FIXTURES / "methods.ptl", "--name=a", "--out=a.json"],
        ["read", FIXTURES / "dynamic.ptl", "--name=b", "--out=b.json"],
        "collect --name=r --models a.json b.json --op=aten::mm --trace ../t t a --out=n.json",
        "select --needs n.json --final --selection=s.yaml --plan=p.json",
    ]
    results = []
    for seed in (1, 2):
        (folder := tmp_path / str(seed)).mkdir()
        for command in commands:
            words = command.split() if isinstance(command, str) else command
            result = step(folder, *words, seed=seed, python=["-X", "importtime"])
            assert result.returncode == 0, result.stderr
            imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
            assert "ptmobile.catalog.index" in imported
            assert imported.isdisjoint({"torch", "torchgen"})
        results.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert len(results[0]) == 5
    assert results[0] == results[1]


def test_reading_a_model_leaves_the_code_graph_unread(tmp_path):
    shutil.copy(INDEX.folder / "operators.json", tmp_path)
    info = read_model(FIXTURES / "methods.ptl")
    assert collect.model_need(load_index(tmp_path), info, "methods.ptl") == model("methods.ptl")


def test_the_select_step_follows_a_graph_from_another_need(tmp_path):
    (tmp_path / "n.json").write_text(dump_needs([uses("aten::cos")]))
    graph = {"aten::cos": ["aten::erfc"], "aten::sin": ["aten::lgamma"]}
    (tmp_path / "g").write_text(dump_dependency_graph(graph))
    command = "select --needs n.json --graph g edges.yaml --selection=s.yaml --plan=p.json"
    assert step(tmp_path, *command.split()).stderr == ""
    operators = read_op_list(tmp_path / "s.yaml").operators
    assert operators["aten::erfc"].debug_info == ("the edges of aten::cos in edges.yaml",)
    assert "aten::lgamma" not in operators


ODD_TEXT = 'x");\n#error odd ??/ \\'


def test_an_odd_name_by_hand_is_refused():
    with pytest.raises(InputError, match="is not an operator's name"):
        collect.names_need(INDEX, [f"my::{ODD_TEXT}"], "ops")


def test_odd_names_from_files_stay_text():
    need = uses("aten::add.Tensor", f"my::{ODD_TEXT}", source=ODD_TEXT, classes=[ODD_TEXT])
    ran = trace(need.roots, [ODD_TEXT], add_stub=["Float", ODD_TEXT], **{ODD_TEXT: ["Float"]})
    plan = make_plan(selected(traced(need, ran)))
    stubs = [torch_stub(n, INDEX.files[n], part, plan.settings) for n, part in plan.files.items()]
    assert any('{"add_stub", Mask(Dtype::Float)}' in stub for stub in stubs)
    assert not any("odd" in stub for stub in stubs)
    source = seal.seal_source(INDEX, [], plan.contents, FORMATS["elf"])
    (line,) = (x for x in source.splitlines() if "odd" in x)
    literal = line.removeprefix("static const char kSelection[] = ").removesuffix(";")
    assert "??" not in literal
    assert json.loads(literal.replace("\\?", "?")) == plan.contents


def test_a_summary_keeps_scanned_code_beside_a_list_of_the_same_operators():
    listed, scanned = uses(calls=["aten::mm"]), uses(calls=["aten::mm"], scanned=True)
    others = [uses(calls=["aten::cos"], scanned=True), uses("aten::relu", trained=True)]
    needs = [*others, listed, scanned]
    assert "aten::mm" in make_plan(selected(*summary(needs))).differentiated
