"""Counts test cases in the reports of pytest and Bazel."""

from __future__ import annotations

import json
import urllib.parse
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree


@dataclass(frozen=True)
class Tally:
    """How many test cases passed and failed, and the name and the reason of each skipped one."""

    passed: int = 0
    failed: int = 0
    skipped: tuple[str, ...] = ()

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.passed + other.passed, self.failed + other.failed, self.skipped + other.skipped
        )

    def given_outcome(self, succeeded: bool) -> Tally:
        """Makes sure that a run which failed counts as a failure, whatever its report says."""
        return self if succeeded or self.failed else self + Tally(failed=1)


def from_junit(report: Path) -> Tally:
    """Counts the cases in a JUnit report. A run that died may have left none."""
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return Tally()
    return sum(map(_from_case, cases), Tally())


def _from_case(case: ElementTree.Element) -> Tally:
    if {child.tag for child in case} & {"failure", "error"}:
        return Tally(failed=1)
    if (skip := case.find("skipped")) is None:
        return Tally(passed=1)
    name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
    return Tally(skipped=(f"{name}: {skip.get('message') or 'no reason given'}",))


def from_build_events(log: Path) -> Tally:
    """Counts the cases of each test in a --build_event_json_file, and each target that broke."""
    # By label and shard, so that a flaky test's last attempt is the one that counts.
    results: dict[tuple[str, int], Tally] = {}
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    for event in (json.loads(line) for line in lines if line.endswith("\n")):
        if "testResult" in event:
            run = event["id"]["testResult"]
            results[run["label"], run["shard"]] = _from_test_result(event["testResult"])
        elif "completed" in event and not event["completed"].get("success"):
            results[event["id"]["targetCompleted"]["label"], 1] = Tally(failed=1)
        elif event.get("aborted", {}).get("reason") == "SKIPPED":
            label = next(iter(event["id"].values())).get("label")
            reason = "it needs another platform or an SDK; building it by name says which"
            results[label, 1] = Tally(skipped=(f"{label}: {reason}",))
    return sum(results.values(), Tally())


def _from_test_result(result: dict[str, Any]) -> Tally:
    passed = result.get("status") == "PASSED"
    tally = Tally()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            path = urllib.parse.urlparse(output.get("uri", "")).path
            tally = from_junit(Path(urllib.parse.unquote(path)))
    return Tally(passed=1) if passed and tally == Tally() else tally.given_outcome(passed)
