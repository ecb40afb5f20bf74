"""The architectures that are defined, built and published are the same."""

import re
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def names(file, pattern):
    return sorted(re.findall(pattern, (PROJECT / file).read_text(encoding="utf-8")))


def test_every_architecture_has_a_target_and_a_row():
    defined = names("tests/architectures/architectures.py", r"@architecture\ndef (\w+)")

    assert len(defined) >= 20
    assert names("tests/architectures/names.bzl", r'\n    "(\w+)",') == defined
    assert names("docs/conformance.md", r"\n\| `(\w+)` \|.*\| (?:Yes|No)") == defined
