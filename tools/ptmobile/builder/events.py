"""Reads what happened in a build from Bazel's file of events."""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse


@dataclass(frozen=True)
class TestRun:
    passed: bool
    status: str
    log: str


@dataclass
class Events:
    failures: list[str] = field(default_factory=list)  # what each failed action printed
    notes: list[str] = field(default_factory=list)  # what the others printed
    tests: dict[str, TestRun] = field(default_factory=dict)  # by the target's name


def read_events(path: Path) -> Events:
    """A Bazel that could not start leaves no file, and one that crashed leaves a part of one."""
    events = Events()
    with contextlib.suppress(FileNotFoundError, json.JSONDecodeError), path.open("rb") as lines:
        for event in map(json.loads, lines):
            if action := event.get("action"):
                if text := _text(action.get("stderr")):
                    (events.notes if action.get("success") else events.failures).append(text)
            elif result := event.get("testResult"):
                name = event["id"]["testResult"]["label"].partition(":")[2]
                outputs = {file["name"]: file for file in result.get("testActionOutput", [])}
                status = result.get("status", "NO_STATUS")
                events.tests[name] = TestRun(
                    status == "PASSED", status, _text(outputs.get("test.log"))
                )
    return events


def _text(file: dict[str, Any] | None) -> str:
    with contextlib.suppress(OSError):
        if file and (uri := urlparse(file.get("uri", ""))).scheme == "file":
            return Path(unquote(uri.path)).read_text(errors="replace").strip()
    return ""
