"""Runs Bazel and other programs for the end-to-end tests.

PT_BAZEL_STARTUP holds more startup options for this checkout's Bazel, such as `--output_base=DIR`.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]


def call(*command, cwd=None, settings=None):
    """Runs a program, and gives its CompletedProcess. `settings` add to its environment."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=environment | (settings or {}),
        capture_output=True,
        text=True,
    )


def succeeded(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def run(*command, cwd=None):
    """Runs a program that must succeed, and gives its standard output."""
    return succeeded(call(*command, cwd=cwd)).stdout


def bazel(command, *arguments):
    """Runs a command of tools/bazel in this checkout, and gives its CompletedProcess."""
    startup = shlex.split(os.environ.get("PT_BAZEL_STARTUP", ""))
    return call(PROJECT / "tools/bazel", *startup, command, "--color=no", *arguments, cwd=PROJECT)


def commit_copy(folder):
    """Commits the work tree as it stands to a repository of its own, in a new folder."""
    ignored = shutil.ignore_patterns(".git", ".*_cache", ".venv", "__pycache__")
    shutil.copytree(PROJECT, folder, symlinks=True, ignore=ignored)
    # The user's own ignore rules, hooks and signing stay out of it.
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "core.excludesFile="]
    for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        succeeded(call(*git, *command, cwd=folder, settings=alone))
    return folder


def spawns(log):
    """Each action in an --execution_log_json_file: one that ran, or came from a cache."""
    text, decoder, position = log.read_text(), json.JSONDecoder(), 0
    while start := re.compile(r"\{").search(text, position):
        spawn, position = decoder.raw_decode(text, start.start())
        yield spawn
