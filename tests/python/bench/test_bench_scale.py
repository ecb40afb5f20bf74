"""The generated repositories, and what the `scale` section demands of their builds."""

import json

import pytest

from bootstrap import pins
from dev.benchmark import scale
from ptmobile.errors import InputError
from ptmobile.models import read_model

ORIGINAL = pins.PROJECT / "tests/python/models/fixtures/prepacked.ptl"


def test_models_differ_in_their_weights_alone(tmp_path):
    models = scale.generate(tmp_path, "top", [ORIGINAL.read_bytes()], 12)
    assert len({model.read_bytes() for model in models}) == 12
    assert all(read_model(model) == read_model(ORIGINAL) for model in models)
    first, second, _ = (p.read_text() for p in sorted(tmp_path.glob("top/*/BUILD.bazel")))
    assert "deps = []" in first
    assert '"//top/team_0:shared"], deps = ["//top/team_0:ops"]' in second


def test_only_actions_that_ran_count():
    kinds = [
        {"mnemonic": "BazelWorkspaceStatusAction", "actionsExecuted": "1"},
        {"mnemonic": "PtRead", "actionsExecuted": "3", "actionsCreated": "9"},
        {"mnemonic": "PtSelect", "actionsCreated": "2"},
    ]
    events = [{"progress": {}}, {"buildMetrics": {"actionSummary": {"actionData": kinds}}}]
    assert scale.actions_run(map(json.dumps, events)) == {"PtRead": 3}


@pytest.mark.parametrize(
    ("reads", "second", "message"),
    [
        (9, {"PtRead": 1}, "its 8 models were read 9 times"),
        (8, {"PtRead": 2}, "ran 2 PtRead, and not just"),
        (8, {"PtRead": 1, "PtCollect": 1}, "ran 1 PtCollect, 1 PtRead, and not just"),
        (8, {}, "ran nothing"),
    ],
)
def test_more_work_than_one_read_fails(reads, second, message):
    scale.check("top", 8, {"PtRead": 8, "PtCollect": 2}, {"PtRead": 1})
    with pytest.raises(InputError, match=message):
        scale.check("top", 8, {"PtRead": reads}, second)
