"""Words what a build said for someone who ran `pt build`, and wrote no BUILD file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ptmobile.builder.events import Events, TestRun
from ptmobile.builder.workspace import Workspace
from ptmobile.errors import InputError

# The rules' messages name attributes and configs. Each of these has an option here.
PHRASES = {
    'add "@rules_pytorch_mobile//runtime/torchvision" to deps': "add --torchvision",
    "any library in deps": "any of your sources",
    "add the cc_library that registers it with TORCH_LIBRARY to deps": (
        "name the C++ file that registers it with TORCH_LIBRARY"
    ),
    "list it in the custom_names of a pt_op_registry": "give it as --custom-name",
    "--config=no_xnnpack": "--no-xnnpack",
    "--config=no_qnnpack": "--no-qnnpack",
    "--config=static_dispatch": "--dispatch static",
    "drop that config": "drop that option",
    "convert the model with pt_mobile_model(optimize = False)": "give the model as a .pt or a .pt2",
    "is in a registry with training = True": "is for --training",
    "name it in op_lists, or make a trace with pt_model_trace": "give it without --trace",
    'a pt_selective_library with runtime = "jit"': "a build with --runtime jit",
    'add "c" to its `exports`, or give the headers of your own entry points as `hdrs`': (
        "add --export c, or give the header of your own entry points with --src"
    ),
    "`preserved_methods`": "--preserve-method",
    "`inputs`": "--inputs",
    "`expected` goes": "--expected goes",
    "pass --repo_env=": "set ",
    "--distdir=FOLDER": "pass --bazel-option=--distdir=FOLDER",
}
_OURS = re.compile(r"^error: (.*?): (.*?)\n  Fix: (.*)", re.M | re.S)
_FAIL = re.compile(
    r"^Error in fail: *\n?(.*?)\n?(?=^(?:ERROR|INFO|WARNING|FAILED)|\Z)", re.M | re.S
)
_MOST_LINES = 30


class Wording:
    def __init__(self, names: Mapping[str, str]) -> None:
        """`names` has what the user calls each file of the workspace."""
        self._words = {**PHRASES, **names}
        paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(
            rf"(?<![\w./-])(?:\./|bazel-out/[^/\s]+/bin/)?({paths})(?![\w/])"
            rf"|({'|'.join(map(re.escape, PHRASES))})"
        )

    def __call__(self, text: str) -> str:
        return self._pattern.sub(lambda match: self._words[match[1] or match[2]], text)

    def error(self, file: str, cause: str, fix: str) -> InputError:
        return InputError(self(file), self(cause), self(fix))


def failure(workspace: Workspace, events: Events, log: Path, wording: Wording) -> InputError:
    """The one message for a build that failed."""
    see_log = f"Bazel's whole log is in {log}"
    for text in events.failures:
        if match := _OURS.search(text):
            return wording.error(*match.groups())
    for model in workspace.models:
        test = events.tests.get(model.test or "")
        if test and test.status in ("FAILED", "TIMEOUT"):
            fix = (
                "check --inputs and --expected. A case file can set other tolerances, and "
                "--no-test skips the test"
            )
            return wording.error(model.file, f"fails on the library{_details(test)}", fix)
    printed = log.read_text(errors="replace")
    texts = [*events.failures, *_FAIL.findall(printed)]
    for text in texts:
        cause, separator, fix = text.partition("\n  Fix: ")
        if separator:
            return wording.error("pt build", cause, fix.strip())
    if texts:
        return wording.error("pt build", _indented(texts[0]), f"correct that. {see_log}")
    if match := _OURS.search(printed):  # from the launcher
        return InputError(match[1], match[2], match[3].strip())
    last = printed.strip().rpartition("\n")[2] or "it printed nothing"
    first = re.search(r"^(?:ERROR|FATAL): (.*)", printed, re.M)
    return wording.error("pt build", f"Bazel stopped: {first[1] if first else last}", see_log)


def _details(test: TestRun) -> str:
    if test.status == "TIMEOUT":
        return ": it did not finish in time"
    # Bazel's own lines come first, down to a rule of dashes.
    lines = re.split(r"^-{20,}\n", test.log, maxsplit=1, flags=re.M)[-1].splitlines()
    kept = [line for line in lines if not re.match(r"PASS |\d+ passed, |\S+ loads\. ", line)]
    return ":" + _indented("\n".join(kept) or "it crashed", after="")


def _indented(text: str, after: str = "a step failed:") -> str:
    lines = text.splitlines()
    shown = lines[:_MOST_LINES] + ["..."] * (len(lines) > _MOST_LINES)
    return after + "".join(f"\n    {line}" for line in shown)
