"""The one way that a tool refuses its input."""

from __future__ import annotations

import sys
from collections.abc import Callable

EXIT_BAD_INPUT = 2


class InputError(Exception):
    """Bad input: where it is, what is wrong with it, and what to do."""

    def __init__(self, file: str, cause: str, fix: str, line: int | None = None) -> None:
        self.file = file
        self.cause = cause
        self.fix = fix
        self.line = line
        where = file if line is None else f"{file}:{line}"
        super().__init__(f"{where}: {cause}\n  Fix: {fix}")

    def __reduce__(self) -> tuple[type[InputError], tuple[str, str, str, int | None]]:
        return InputError, (self.file, self.cause, self.fix, self.line)


def run_tool(tool: Callable[[], int | None]) -> int:
    """Runs a tool and gives its exit code; an InputError becomes one message."""
    try:
        return tool() or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
