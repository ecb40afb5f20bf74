"""Builds a selective runtime for PyTorch mobile models, and explains what it holds."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from ptmobile.cli import build, diff, graph, ops, report, select, why
from ptmobile.errors import EXIT_BAD_INPUT, run_tool

_COMMANDS = {
    "build": build,
    "ops": ops,
    "select": select,
    "why": why,
    "diff": diff,
    "report": report,
    "graph": graph,
}
# As a shell reports SIGINT and SIGPIPE.
_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141
_EXIT_CODES = """\
exit codes:
  0  success; for diff, the two are the same or the model will run
  1  why: the operator is not selected; diff: the two differ, or the model will not run
  2  bad input or usage; build: the build or a test failed
  3  diff: unproven, because a trace narrowed what the model needs
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_BAD_INPUT, f"error: {message}\n  Fix: see `{self.prog} --help`\n")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    raw = argparse.RawDescriptionHelpFormatter
    parser = _Parser(prog="pt", description=__doc__, epilog=_EXIT_CODES, formatter_class=raw)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        text = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=text.partition("\n")[0],
            description=text,
            epilog=_EXIT_CODES,
            formatter_class=raw,
        )
        module.configure(command)
        command.add_argument("--json", action="store_true", help="write JSON")
        command.set_defaults(run=module.run)
    if arguments and arguments[0] in _COMMANDS:
        # Unlike the top parser, this lets options stand between inputs.
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            options = _parse(sys.argv[1:] if arguments is None else arguments)
            return run_tool(lambda: options.run(options))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except OSError as error:
        # Python flushes once more as it exits, and would complain of the same thing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _EXIT_BROKEN_PIPE
        print(f"error: {error.filename or 'standard output'}: {error.strerror}", file=sys.stderr)
        return EXIT_BAD_INPUT
