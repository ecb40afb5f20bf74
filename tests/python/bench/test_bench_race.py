"""How the race chooses its models, and drives its workers."""

import re
import sys
from contextlib import ExitStack

import pytest

from bootstrap import pins
from dev.benchmark import main
from dev.benchmark.peers import entries, race

# Each call costs the next of its arguments, for as long as they last.
WORKER = """
import json, sys
costs = [float(word) for word in sys.argv[1:]]
print("a message of the runtime's own")
print('{"added_kb": 7}', flush=True)
for line, cost in zip(sys.stdin, costs):
    print(json.dumps({"wall_ms": int(line) * cost, "cpu_ms": int(line) * cost / 2}), flush=True)
"""


def start(stack, code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return race.Worker(stack.enter_context(race.running(command)))


def test_a_median_leaves_out_the_first_turn_and_each_first_call():
    with ExitStack() as stack:
        workers = {
            "a": start(stack, WORKER, 99, 5, 99, 2, 99, 80, 99, 4),
            "b": start(stack, WORKER, 99, 500, 99, 10, 99, 30, 99, 20),
        }
        assert workers["a"].added_kb == 7
        assert race.medians(workers, 3, "cpu_ms", 50) == {"a": 2, "b": 10}


@pytest.mark.parametrize(
    ("code", "message"),
    [("""print('{"error": "it is wrong"}')""", "it is wrong"), ("exit(3)", "exit code 3")],
)
def test_a_worker_that_fails_gives_its_reason(code, message):
    with ExitStack() as stack, pytest.raises(race.WorkerError, match=message):
        start(stack, code)


def chosen(*arguments):
    choice = main.parse(["peers", *arguments]).race
    return {part: [entry.name for entry in some] for part, some in choice.items()}


def test_parts_and_models_narrow_the_race():
    assert "full_size" not in chosen()
    assert chosen("--models=lstm,bert") == {
        "float": ["lstm"],
        "busy": ["lstm"],
        "architectures": ["bert"],
    }
    assert chosen("--parts=cold_build", "--models=minilm") == {
        "cold_build": ["mobilenet_v2", "minilm"]
    }


def test_every_model_of_the_race_has_a_target():
    build = (pins.PROJECT / "benchmark/peers/BUILD.bazel").read_text()
    declared = set(re.findall(r'^    "(\w+)",$', build, re.MULTILINE))
    assert declared == {entry.name for entry in entries.HEADLINE}
    assert len(entries.PARTS["architectures"]) >= 20
