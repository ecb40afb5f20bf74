"""Files that a release wrote for MobileNetV2. They never change: every later release reads them."""

from pathlib import Path

from selecting import INDEX, selected

from ptmobile.needs import collect, traces
from ptmobile.oplists import dump_op_list, read_op_list
from ptmobile.report.carried import contents_in, contents_of

STORED = Path(__file__).parent / "stored"
ROOTS = {
    "aten::adaptive_avg_pool2d",
    "aten::add.Tensor",
    "aten::flatten.using_ints",
    "prepacked::conv2d_clamp_run",
    "prepacked::linear_clamp_run",
}


def test_a_trace_still_narrows_a_runtime():
    trace = traces.read_trace(STORED / "trace_v1.yaml")
    selection = selected(traces.trace_need(INDEX, trace, "trace_v1.yaml", traces.Narrowing()))

    assert set(selection.names("root")) == ROOTS
    assert set(selection.operators) >= trace.operators.keys()
    assert selection.dtypes["add_stub"] == {"Bool", "Double", "Float", "Long"}
    assert "xnnpack.Conv2dOpContext" in selection.names("class")


def test_a_selection_opens_whole_and_serves_as_a_list(tmp_path):
    stored = read_op_list(STORED / "selection_v1.yaml")
    (tmp_path / "again.yaml").write_text(dump_op_list(stored))

    assert read_op_list(tmp_path / "again.yaml") == stored
    selection = selected(collect.list_need(INDEX, stored, "selection_v1.yaml"))
    assert set(selection.operators) >= stored.operators.keys()


def test_a_selection_and_its_library_say_the_same():
    stated = contents_of(read_op_list(STORED / "selection_v1.yaml"), "selection_v1.yaml")
    carried = contents_in((STORED / "library_v1.json").read_bytes().strip() + b"\0", "library")

    assert stated == carried
    assert set(carried.roots) == ROOTS
    assert carried.dtypes["add_stub"] == ["Float"]
