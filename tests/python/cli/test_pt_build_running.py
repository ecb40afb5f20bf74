"""How `pt build` follows, stops and reports on Bazel. A script plays Bazel's part here.

tests/e2e/test_pt_build.py does the same with Bazel itself.
"""

import ast
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pt_support import MODELS, TOOLS

from ptmobile.builder import bazel, messages, progress, workspace

# It prints LOG, and reports that an action printed FAILED, or that the test printed TESTED.
FAILING = """
import json, os, pathlib, sys
if "--version" in sys.argv:
    sys.exit()
def file(name):
    path = pathlib.Path(name).absolute()
    path.write_text(os.environ[name])
    return {"name": "test.log", "uri": path.as_uri()}
events = [{"action": {"stderr": file("FAILED")}}] if "FAILED" in os.environ else []
if "TESTED" in os.environ:
    result = {"status": "FAILED", "testActionOutput": [file("TESTED")]}
    (label,) = [x for x in sys.argv if x.endswith("_test")]
    events.append({"id": {"testResult": {"label": label}}, "testResult": result})
(path,) = [x.partition("=")[2] for x in sys.argv if x.startswith("--build_event_json_file=")]
pathlib.Path(path).write_text("".join(json.dumps(x) + "\\n" for x in events) + '{"cut sho')
print(os.environ.get("LOG", ""), file=sys.stderr)
sys.exit(1)
"""
# It tells the test through a pipe when it has started, and when it has been asked to stop.
ENDLESS = """
import os, signal, sys
if "--version" not in sys.argv:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    with open(os.environ["PIPE"], "w", buffering=1) as pipe:
        print("started", file=pipe)
        if signal.sigtimedwait([signal.SIGINT], 120):
            print("x" * 1000000)
            print("stopped", file=pipe)
    sys.exit(8)
"""
PT = """
import signal, sys
from ptmobile.builder import bazel, workspace
from ptmobile.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
bazel._LAUNCHER, workspace.rules = [sys.executable, "-c", sys.argv[1]], dict
sys.exit(main(sys.argv[2:]))
"""


@pytest.fixture
def fail(pt, monkeypatch, tmp_path):
    monkeypatch.setenv("PT_MOBILE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(bazel, "_LAUNCHER", [sys.executable, "-c", FAILING])
    monkeypatch.setattr(workspace, "rules", dict)
    os.rename("methods.pt", "my model.pt")
    Path("my op.cc").touch()
    Path("cases.json").write_text('{"args": []}')

    def run(**printed):
        for name, text in printed.items():
            monkeypatch.setenv(name, text)
        result = pt("build", "my model.pt", "my op.cc", "-o", "out", "--inputs", "cases.json")
        assert (result.code, result.out, Path("out").exists()) == (2, "", False)
        assert result.err.count("error: ") >= result.err.count("\n  Fix: ") == 1
        return result.err

    return run


def test_a_rules_message_names_the_users_file_and_an_option(fail):
    said = fail(
        FAILED="error: bazel-out/k8-fastbuild/bin/converted/my_model.ptl: uses torchvision::nms\n"
        '  Fix: add "@rules_pytorch_mobile//runtime/torchvision" to deps\n',
        LOG="ERROR: BUILD.bazel:3:15: Selecting failed: (Exit 2)",
    )

    assert said == "error: my model.pt: uses torchvision::nms\n  Fix: add --torchvision\n"


def test_a_compilers_message_is_shown_with_the_users_path(fail):
    said = fail(FAILED="src/my_op.cc:1:2: error: unknown type name\n" + "more\n" * 100)

    assert "\n    my op.cc:1:2: error: unknown type name\n" in said
    assert said.count("\n") < 40
    assert Path(said.split()[-1]).name == "bazel.log" and Path(said.split()[-1]).is_file()


def test_a_refusal_during_analysis_has_no_stack_trace(fail):
    log = (
        "ERROR: BUILD.bazel:4:26: in unavailable_toolchain rule:\n"
        'Traceback (most recent call last):\n\tFile "unavailable.bzl", line 7\n'
        "Error in fail: \nBuilding for Android needs the NDK.\n  Fix: install it.\n"
        "ERROR: Analysis of target failed"
    )

    assert (
        fail(LOG=log)
        == "error: pt build: Building for Android needs the NDK.\n  Fix: install it.\n"
    )


def test_a_failed_test_shows_only_its_failures(fail):
    said = fail(
        TESTED=f"Executing tests from //:x\n{'-' * 77}\nPASS other on a (1 thread): matches\n"
        "FAIL forward on case 1 of inputs/my_model/cases.json (1 thread): \x1b[2Jdiffers\n"
        "1 passed, 1 failed\n"
    )

    assert said.splitlines()[:-1] == [
        "error: my model.pt: fails on the library:",
        "    FAIL forward on case 1 of cases.json (1 thread): \\x1b[2Jdiffers",
    ]


@pytest.mark.parametrize("log", ["INFO: a\nERROR: no room\nERROR: b", "a\nno room\n"])
def test_any_other_failure_is_one_line_and_the_path_of_the_log(fail, log):
    assert fail(LOG=log).startswith("error: pt build: Bazel stopped: no room\n  Fix: ")


def test_every_phrase_that_is_reworded_is_still_in_a_message():
    files = [x for x in TOOLS.glob("pt*/**/*.py") if "builder" not in x.parts]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    texts.append((TOOLS.parent / "rules/private/repositories/mirrors.bzl").read_text())
    texts.append((TOOLS.parent / "rules/private/cc_archive.bzl").read_text())
    known = "\n".join(map(str, texts))

    assert [phrase for phrase in messages.PHRASES if phrase not in known] == []


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    "line",
    [
        "[1,200 / 1,345] Compiling a.cpp; 3s linux-sandbox",
        "[1,200 / 1,345] 0 / 2 tests; Compiling a",
    ],
)
def test_progress_rewrites_a_terminals_line_and_adds_few_to_a_log(monkeypatch, line):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    terminal, log = Terminal(), io.StringIO()
    both = [progress.Progress(terminal), progress.Progress(log)]
    while now < 61:
        now += 1
        for shown in both:
            shown.read(line)
            shown.read("INFO: other")
            shown.show()

    assert terminal.getvalue().endswith("\r1:01 [1,200 / 1,345] Compiling\x1b[K")
    assert "\n" not in terminal.getvalue()
    assert log.getvalue().splitlines()[3:] == ["1:00 [1,200 / 1,345] Compiling"]


@pytest.fixture
def start(tmp_path):
    """Starts a build that runs until it is stopped."""
    os.mkfifo(tmp_path / "pipe")
    settings = {
        "PT_MOBILE_CACHE": tmp_path / "cache",
        "PIPE": tmp_path / "pipe",
        "PYTHONPATH": TOOLS,
    }
    command = [sys.executable, "-c", PT, ENDLESS, "build", MODELS / "methods.pt", "-o", "out"]
    started = []

    def run():
        options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | settings}
        started.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return started[-1]

    yield run
    for process in started:
        process.terminate()
        process.wait()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_stops_bazel_and_leaves_no_output(start, tmp_path, number):
    process = start()
    with (tmp_path / "pipe").open() as pipe:
        assert pipe.readline() == "started\n"
        process.send_signal(number)
        said = process.communicate()[1]
        assert pipe.read() == "stopped\n"

    assert process.returncode == 130
    assert said.endswith("Interrupted. Run the same command again to carry on.\n")
    assert "Traceback" not in said and not (tmp_path / "out").exists()


def test_a_second_build_waits_for_the_first(start, tmp_path):
    first = start()
    with (tmp_path / "pipe").open() as pipe:
        assert pipe.readline() == "started\n"
        second = start()
        assert second.stderr.readline() == "Waiting for another `pt build` to finish\n"
        with (tmp_path / "pipe").open("w"):  # The pipe then outlasts the first.
            first.terminate()
            assert [pipe.readline(), pipe.readline()] == ["stopped\n", "started\n"]
        second.terminate()
        assert pipe.read() == "stopped\n"
