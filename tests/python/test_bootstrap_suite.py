"""How tools/test counts."""

import json
import subprocess
import sys

import pytest

from dev.testing import parse_starlark, suite, tally
from dev.testing.tally import Tally

JUNIT = """<testsuites><testsuite>
<testcase/><testcase><system-out/></testcase>
<testcase><failure/></testcase><testcase><error/></testcase>
<testcase classname="file" name="test"><skipped message="needs ld"/></testcase>
</testsuite></testsuites>"""
SKIPPED = ("file.test: needs ld",)


def result_event(label, status, report=None):
    outputs = [{"name": "test.xml", "uri": report.as_uri()}] if report else []
    return {
        "id": {"testResult": {"label": label, "shard": 1}},
        "testResult": {"status": status, "testActionOutput": outputs},
    }


def test_each_case_of_a_report_counts(tmp_path):
    (tmp_path / "report").write_text(JUNIT)
    assert tally.from_junit(tmp_path / "report") == Tally(passed=2, failed=2, skipped=SKIPPED)


def test_a_run_that_dies_without_a_report_is_a_failure(tmp_path):
    assert tally.from_junit(tmp_path / "none").given_outcome(False) == Tally(failed=1)
    assert tally.from_build_events(tmp_path / "none").given_outcome(False) == Tally(failed=1)


def test_bazel_tests_count_by_case_and_broken_targets_once(tmp_path):
    report = tmp_path / "a b.xml"
    report.write_text(JUNIT)
    events = [
        result_event("//:cases", "FAILED", report),
        result_event("//:plain", "PASSED"),
        result_event("//:slow", "TIMEOUT"),
        {"id": {"targetCompleted": {"label": "//:plain"}}, "completed": {"success": True}},
        {"id": {"targetCompleted": {"label": "//:broken"}}, "completed": {}},
        result_event("//:broken", "FAILED_TO_BUILD"),
        {
            "id": {"targetCompleted": {"label": "//:android"}},
            "aborted": {"reason": "SKIPPED"},
        },
    ]
    log = tmp_path / "events"
    log.write_text("".join(json.dumps(event) + "\n" for event in events) + '{"cut sh')
    found = tally.from_build_events(log)
    assert (found.passed, found.failed, found.skipped[:1]) == (3, 4, SKIPPED)
    assert found.skipped[1].startswith("//:android: it needs another platform")


@pytest.mark.parametrize("failed", [0, 2])
def test_the_run_goes_on_and_ends_with_the_count(capsys, failed):
    steps = [
        suite.Step("lint", "first", lambda _: Tally(passed=1, failed=failed)),
        suite.Step("lint", "second", lambda _: Tally(passed=3, skipped=SKIPPED)),
    ]
    assert suite.run(steps) == min(failed, 1)
    lines = capsys.readouterr().out.splitlines()
    assert lines[-1] == f"4 passed, {failed} failed"
    assert "skipped file.test: needs ld" in lines


@pytest.mark.parametrize("result", [Tally(), Tally(skipped=SKIPPED)])
def test_a_step_that_runs_no_test_fails(result):
    assert suite.run([suite.Step("python", "empty", lambda _: result)]) == 1


def test_pytest_fails_when_it_finds_no_test(tmp_path):
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(tmp_path)]
    assert suite._pytest(command, tmp_path / "report") == Tally(failed=1)


@pytest.mark.parametrize(
    ("text", "valid"),
    [('load(":a.bzl", "a")\nb(a)', True), ("fail('not run')", True), ("x = 'a' 'b'", False)],
)
def test_starlark_is_parsed_and_not_run(tmp_path, text, valid):
    file = tmp_path / "rule.bzl"
    file.write_text(text)
    run = subprocess.run(
        [sys.executable, "-P", parse_starlark.__file__, file], capture_output=True, text=True
    )
    assert (run.returncode == 0, "rule.bzl:1" not in run.stderr) == (valid, valid)
