"""Merging is a union, writing loses nothing, and no text crashes a reader."""

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ptmobile.errors import InputError
from ptmobile.oplists import (
    OperatorEntry,
    OpList,
    dump_op_list,
    is_operator_name,
    merge,
    read_dependency_graph,
    read_op_list,
)

SEEDED = settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def sets_of(*items):
    return st.frozensets(st.sampled_from(items))


NOTES = st.lists(
    st.text(max_size=8) | st.sampled_from(["null", "a \n\n #b\t", "a\n// b\n```\nc"]), max_size=2
)
ENTRIES = st.builds(OperatorEntry, st.booleans(), st.booleans(), st.booleans(), NOTES.map(tuple))
OP_LISTS = st.builds(
    OpList,
    st.dictionaries(st.sampled_from(["aten::add", "aten::add.out", "my::op"]), ENTRIES),
    st.dictionaries(st.sampled_from(["add", "a: #b", "null", "<<"]), sets_of("Float", "Long")),
    sets_of("Conv2dOpContext", "my_ns.Foo", "null"),
    sets_of("a", "true", "1"),
    st.booleans(),
    st.booleans(),
    NOTES.map(tuple),
)


@SEEDED
@given(OP_LISTS, OP_LISTS, OP_LISTS)
def test_merge_laws(a, b, c):
    assert merge([a, b]) == merge([b, a])
    assert merge([merge([a, b]), c]) == merge([a, merge([b, c])])
    assert merge([a, a]) == merge([a, OpList()]) == a
    assert dump_op_list(merge([a, b])) == dump_op_list(merge([b, a]))


def test_merge_is_the_union():
    one = OpList(
        {"a::x": OperatorEntry(True, False, False, ("one",)), "a::y": OperatorEntry(*[False] * 3)},
        {"add": frozenset({"Float"})},
        frozenset({"A"}),
        include_all_operators=True,
    )
    two = OpList(
        {"a::x": OperatorEntry(False, True, True, ("two",))},
        {"add": frozenset({"Long"})},
        frozenset({"B"}),
        frozenset({"f"}),
        include_all_non_op_selectives=True,
        debug_info=("note",),
    )
    flags = ("is_root_operator", "is_used_for_training", "include_all_overloads")
    assert yaml.safe_load(dump_op_list(merge([one, two]))) == {
        "include_all_operators": True,
        "include_all_non_op_selectives": True,
        "debug_info": ["note"],
        "operators": {
            "a::x": dict.fromkeys(flags, True) | {"debug_info": ["one", "two"]},
            "a::y": dict.fromkeys(flags, False),
        },
        "kernel_metadata": {"add": ["Float", "Long"]},
        "custom_classes": ["A", "B"],
        "build_features": ["f"],
    }


@SEEDED
@given(OP_LISTS)
def test_round_trip(tmp_path, op_list):
    (tmp_path / "list").write_text(dump_op_list(op_list))
    assert read_op_list(tmp_path / "list") == op_list


PIECES = [
    *("operators:", "kernel_metadata:", "debug_info:", "name:", "depends:", "aten::add", "<<:"),
    *("\n", "\n  ", " ", "- ", ": ", "? ", "&a ", "*a", "!!set ", "---", "...", "true", "|"),
    *"[]{},'\"#\\\t\r",
]


@pytest.mark.parametrize(
    "names_in",
    [lambda path: read_op_list(path).operators, read_dependency_graph],
    ids=["list", "graph"],
)
@settings(SEEDED, max_examples=100)
@given(st.binary() | st.lists(st.sampled_from(PIECES)).map(lambda parts: "".join(parts).encode()))
def test_any_text_gives_names_or_one_message(tmp_path, names_in, data):
    (tmp_path / "list").write_bytes(data)
    try:
        names = names_in(tmp_path / "list")
    except InputError as error:
        assert str(error).count("\n") == 1
    else:
        assert all(map(is_operator_name, names))
