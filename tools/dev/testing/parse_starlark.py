"""Parses Starlark files with the Go implementation, which is stricter than buildifier."""

from __future__ import annotations

import sys
from pathlib import Path

import starlark_go

# The whole file is parsed before any name is resolved, so this ends every run short of executing.
_STOP = "\nname_that_nothing_defines\n"


def _problem(file: str) -> str | None:
    try:
        starlark_go.Starlark().exec(Path(file).read_text() + _STOP, filename=file)
    except starlark_go.SyntaxError as error:
        return str(error)
    except starlark_go.ResolveError:
        pass
    return None


if __name__ == "__main__":
    sys.exit("\n".join(filter(None, map(_problem, sys.argv[1:]))) or 0)
