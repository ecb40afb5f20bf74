"""Shows what a model update changes, or whether it runs on a shipped library.

With a library (.so, .aar or .apk) or its selection as A, and a model as B, the answer is
"will run", "will not run" or "unproven". Any other two inputs are compared by their closures.
"""

from __future__ import annotations

import dataclasses
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ptmobile.catalog.index import Index, load_index
from ptmobile.cli import gate
from ptmobile.cli.inputs import Input, needs_of, read_input
from ptmobile.cli.output import EXIT_NO, EXIT_UNPROVEN, as_json, as_text, write
from ptmobile.errors import InputError
from ptmobile.needs.traces import TraceFile, read_trace
from ptmobile.report.carried import settings_of
from ptmobile.report.library import read_library
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import Settings, select

_EXIT_CODES = {gate.WILL_RUN: 0, gate.WILL_NOT_RUN: EXIT_NO, gate.UNPROVEN: EXIT_UNPROVEN}
_TITLES = {
    "roots": "Root operators",
    "operators": "Operators that are only called from C++",
    "classes": "Classes",
    "features": "Features",
    "dtypes": "Dtypes of stored tensors",
    "methods": "Methods",
    "narrowed": "Kernels that a trace narrowed",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="A", help="a model, list, library or selection")
    parser.add_argument("new", type=Path, metavar="B", help="the new model")
    parser.add_argument(
        "--trace",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a trace of B: only what it ran must be in the library",
    )


def run(options: Namespace) -> int:
    index, old, new = load_index(), read_input(options.old), read_input(options.new)
    if new.model and not (old.model or old.listed or old.contents):
        read_library(old.path)  # Refuses: comparing with compiled code would look like a verdict.
    if old.contents and new.model:
        traces = [TraceFile(str(path), read_trace(path)) for path in options.trace]
        verdict = gate.judge(index, old.contents, new.model, new.name, traces)
        result = {"verdict": verdict.name, "traced": bool(traces), **dataclasses.asdict(verdict)}
        lines = _verdict_lines(
            verdict, old.name, new.name, bool(traces), new.model.format == "torchscript"
        )
        write(as_json(result) if options.json else as_text(lines))
        return _EXIT_CODES[verdict.name]
    if options.trace:
        cause = "applies only when A is a library or its selection, and B is a model"
        raise InputError("--trace", cause, "name the library first, or leave out --trace")
    before, after = _listed(index, old), _listed(index, new)
    changes = {
        key: {
            "added": sorted(after[key] - before[key]),
            "removed": sorted(before[key] - after[key]),
        }
        for key in _TITLES
        if key in before and key in after
    }
    same = not any(names for change in changes.values() for names in change.values())
    lines = iter(["The two need the same."]) if same else _change_lines(changes)
    write(as_json({"same": same, **changes}) if options.json else as_text(lines))
    if (new.model and not old.model) or (old.model and new.contents):
        note = "note: this is no verdict. For one, A is a library or its selection, and B a model."
        sys.stderr.write(as_text([note]))
    return 0 if same else EXIT_NO


def _listed(index: Index, item: Input) -> dict[str, set[str]]:
    contents = item.contents or Contents.of(select(index, needs_of(index, item), Settings()))
    listed = {
        "roots": set(contents.roots),
        "operators": set(contents.operators),
        "classes": set(contents.classes),
        "features": {"quantized"} if contents.quantized else set(),
        "narrowed": {
            f"{tag}: {', '.join(kept) or 'none'}" for tag, kept in contents.dtypes.items()
        },
    }
    if contents.dispatch == "static":
        listed["features"].add("static dispatch")
    listed["features"] |= {f"no_{k}" for k in ("xnnpack", "qnnpack") if not getattr(contents, k)}
    listed["features"].update(settings_of(contents).sections)
    if item.model:
        listed |= {"dtypes": set(item.model.dtypes), "methods": set(item.model.methods)}
    return listed


def _change_lines(changes: Mapping[str, Mapping[str, Sequence[str]]]) -> Iterator[str]:
    for key, change in changes.items():
        if change["added"] or change["removed"]:
            yield f"{_TITLES[key]}:"
            yield from (f"  + {name}" for name in change["added"])
            yield from (f"  - {name}" for name in change["removed"])


def _verdict_lines(
    verdict: gate.Verdict, library: str, model: str, traced: bool, script: bool
) -> Iterator[str]:
    if verdict.missing:
        yield f"{model} will not run on {library}:"
    elif verdict.unproven:
        why = (
            "It is source, and may need:"
            if script
            else "A trace narrowed the library, leaving out:"
        )
        yield f"{model} is unproven on {library}. {why}"
    else:
        yield f"{model} will run on {library}{', for inputs like those traced' if traced else ''}."
    for gap in verdict.missing or verdict.unproven:
        yield f"  {gap.kind} {gap.name}: {gap.detail}"
    if verdict.fixes:
        yield from (f"Fix: {fix}" for fix in verdict.fixes)
    elif verdict.missing:
        yield "Add the model to the library's registry, and ship a new library."
    elif verdict.unproven and script:
        yield "To settle it, run the model on this library with pt_model_test."
    elif verdict.unproven and traced:
        yield "The trace did not use these, but another input or device may. Trace more inputs, or"
        yield "ship a library that has this model in its registry."
    elif verdict.unproven:
        yield "To settle it, trace the model with pt_model_trace, and pass the result with --trace."
