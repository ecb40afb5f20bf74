"""The step that turns a tracer's events into a trace."""

from selecting import step, uses

from ptmobile.needs.need import dump_needs
from ptmobile.needs.traces import read_trace

ODD_TAG = "null: [x] #"


def test_events_become_a_trace(tmp_path):
    events = [
        ("root", "aten::add", "Tensor"),
        ("call", "aten::add", "Tensor"),
        ("call", "aten::empty_like", ""),
        ("dtype", ODD_TAG, "Float"),
        ("dtype", ODD_TAG, "Long"),
        ("class", "LinearOpContext", ""),
        ("feature", "quantized", ""),
    ]
    (tmp_path / "events").write_text("".join(f"{text}\0" for event in events for text in event))
    model = uses("aten::add.Tensor", "aten::cos", dtypes=["Half", "Float"])
    (tmp_path / "needs").write_text(dump_needs([model]))
    assert step(tmp_path, "trace", "--events=events", "--needs=needs", "--out=out").stderr == ""

    trace = read_trace(tmp_path / "out")
    roots = {name: entry.is_root_operator for name, entry in trace.operators.items()}
    assert roots == {"aten::add.Tensor": True, "aten::empty_like": False}
    assert trace.kernel_dtypes == {ODD_TAG: {"Float", "Long"}}
    assert (trace.custom_classes, trace.build_features) == ({"LinearOpContext"}, {"quantized"})
    assert trace.debug_info == ("dtypes=Float,Half", "never_ran=aten::cos")
    assert not trace.include_all_non_op_selectives
