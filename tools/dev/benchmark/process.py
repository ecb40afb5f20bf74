"""Runs other programs, and turns their failures into one message."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ptmobile.errors import InputError


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    capture: bool = False,
) -> str:
    """Gives the output if `capture` is set. Otherwise it goes to standard error, as progress."""
    program = str(command[0])
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            env=env,
            stdout=subprocess.PIPE if capture else sys.__stderr__,
            text=True,
            check=False,
        )
    except OSError as error:
        raise InputError(
            program, f"cannot be run: {error.strerror}", "install it, and run the benchmark again"
        ) from error
    if result.returncode:
        raise InputError(
            program,
            f"failed with exit code {result.returncode}",
            "correct what it printed above, and run the benchmark again",
        )
    return result.stdout or ""
