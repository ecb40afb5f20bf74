"""Runs one step: `steps NAME ARGUMENTS...`, where `@FILE` stands for the lines of a file."""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path

from ptmobile.errors import run_tool

# Only the step that runs is imported: a large repository runs `read` thousands of times.
_STEPS = sorted(file.stem for file in Path(__file__).parent.glob("[a-z]*.py"))


def main() -> int:
    name, *words = sys.argv[1:] or [""]
    if name not in _STEPS:
        sys.exit(f"usage: steps {{{','.join(_STEPS)}}} ...")
    if len(words) == 1 and words[0].startswith("@"):
        words = Path(words[0][1:]).read_text(encoding="utf-8").splitlines()
    step = importlib.import_module(f"ptmobile.steps.{name}")
    parser = argparse.ArgumentParser(prog=f"steps {name}", description=step.__doc__)
    step.configure(parser)
    options = parser.parse_args(words)
    return run_tool(lambda: step.run(options))


if __name__ == "__main__":
    sys.exit(main())
