"""Builds the runtime for some models, as a kit for CMake, an Android archive or a framework.

It converts a model where that is needed, traces and tests those that have inputs, and prints the
size. The first build downloads a compiler and PyTorch's source, and takes some minutes.
"""

from __future__ import annotations

import contextlib
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ptmobile.builder import bazel, folders, result, saved, workspace
from ptmobile.builder.events import read_events
from ptmobile.builder.messages import Wording, failure
from ptmobile.builder.request import Request
from ptmobile.cli.build_options import configure, request_from
from ptmobile.cli.output import as_json, as_text, write
from ptmobile.errors import InputError

__all__ = ["configure", "run"]


def run(options: Namespace) -> int | None:
    try:
        with _stopped_as_by_interrupt():
            return _run(options)
    except InputError as error:
        cause, fix = (as_text(text.split("\n"))[:-1] for text in (error.cause, error.fix))
        raise InputError(_printable(error.file), cause, fix, error.line) from None
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to carry on.", file=sys.stderr)
        raise


def _run(options: Namespace) -> int | None:
    try:
        request = request_from(options)
    except InputError as error:
        reworded = Wording({})
        raise InputError(
            error.file, reworded(error.cause), reworded(error.fix), error.line
        ) from None
    if options.save_registry:
        folders.check(options.save_registry)
        folders.write(
            options.save_registry, saved.files_of(saved.merge([*request.merged, request.own]))
        )
        write(as_json({"registry": str(options.save_registry)}) if options.json else "")
    elif options.eject:
        _eject(request, options.eject, options.json)
    else:
        return _build(request, options)
    return None


def _eject(request: Request, folder: Path, json: bool) -> None:
    folders.check(folder, replace=False)
    planned = workspace.plan(request)
    folders.write(folder, workspace.rules() | planned.files, record=False)
    command = [f"{workspace.RULES}/tools/bazel", *_arguments(planned)]
    if json:
        write(as_json({"workspace": str(folder), "command": command}))
    else:
        write(as_text([f"Wrote {folder}. In that folder, run:", f"  {shlex.join(command)}"]))


def _arguments(planned: workspace.Workspace) -> list[str]:
    targets = [planned.product, *planned.tests]
    return ["test" if planned.tests else "build", *(f"//:{name}" for name in targets)]


def _build(request: Request, options: Namespace) -> int | None:
    folders.check(options.out)
    planned, rules = workspace.plan(request), workspace.rules()
    wording = Wording({path: _printable(str(file)) for path, file in planned.origins.items()})
    if code := bazel.install():
        return code
    command, *targets = _arguments(planned)
    targets += (f"//{model.label}" for model in planned.models if model.converted)
    groups = [] if request.is_kit else ["--output_groups=+selection"]
    with bazel.locked_site() as site:
        folders.write(site.workspace, rules | planned.files)
        code = bazel.run(site, command, [*groups, *options.bazel_option, "--", *targets])
        events = read_events(site.events)
        if code:
            raise failure(planned, events, site.log, wording)
        folders.write(options.out, result.gather(request, planned, site.workspace))
        summary = result.summarise(request, planned, events, options.out)
    notes = dict.fromkeys(map(wording, events.notes))
    sys.stderr.write(as_text(line for note in notes for line in note.split("\n")))
    write(as_json(summary) if options.json else as_text(result.lines(summary)))
    return None


def _printable(text: str) -> str:
    return as_text([text])[:-1]


@contextlib.contextmanager
def _stopped_as_by_interrupt() -> Iterator[None]:
    """A CI job that is cancelled, or a terminal that closes, then stops Bazel too."""
    numbers = [x for x in signal.Signals if x.name in ("SIGTERM", "SIGHUP")]
    numbers = [x for x in numbers if signal.getsignal(x) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
