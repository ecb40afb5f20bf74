"""Breaks the closure and the narrowing on purpose, and sees a test fail for each fault.

//tests/cases does the same to the comparator.
"""

import importlib

import pytest
import test_index
import test_traces

from ptmobile.catalog import index as kinds
from ptmobile.selection.closure import Walk

select = importlib.import_module("ptmobile.selection.select")


def fails(test, *arguments):
    with pytest.raises(AssertionError):
        test(*arguments)


def test_a_closure_that_follows_no_call_is_caught(monkeypatch):
    test_index.test_known_edges("aten::relu", "clamp_min")
    monkeypatch.setattr(Walk, "_follows", lambda _, name: not name.startswith(f"{kinds.CALL} "))
    fails(test_index.test_known_edges, "aten::relu", "clamp_min")


def test_a_closure_that_follows_what_no_trace_saw_is_caught(monkeypatch):
    monkeypatch.setattr(Walk, "_follows", lambda walk, name: walk._scope.links(name))
    fails(test_traces.test_a_trace_narrows_operators_files_and_dtypes)


@pytest.mark.parametrize(
    "break_",
    [lambda kept: kept - {"Float"}, lambda kept: kept & {"Float"}, lambda kept: kept | {"Half"}],
    ids=["drops what ran", "keeps only what ran", "keeps too much"],
)
def test_a_wrong_narrowing_is_caught(monkeypatch, break_):
    narrow = select.narrow_dtypes

    def broken(*arguments):
        return {tag: break_(kept) for tag, kept in narrow(*arguments).items()}

    monkeypatch.setattr(select, "narrow_dtypes", broken)
    fails(test_traces.test_by_default_a_trace_keeps_all_that_real_numbers_can_reach)
