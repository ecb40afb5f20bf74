"""Reads traces, pairs them with their models, and narrows those models' needs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptmobile import collect, oplists
from ptmobile.errors import InputError
from ptmobile.index import Index
from ptmobile.needs import Need, Trace
from ptmobile.oplists import OperatorEntry, OpList

# How our tracer's `debug_info` names each of the model's operators that did not run.
_NEVER_RAN = "never_ran="
_ROOT = OperatorEntry(True, False, False)


class TraceFile(NamedTuple):
    name: str  # what messages call it
    content: OpList
    model: str | None = None  # A stored trace does not say which model it ran.


def read_trace(path: Path, name: str | None = None) -> OpList:
    """Refuses a list of root operators, which would say that they call nothing, in no dtype."""
    trace, keys = oplists.read_with_keys(path, name)
    if "kernel_metadata" in keys or trace.include_all_operators:
        return trace
    if all(entry.is_root_operator for entry in trace.operators.values()):
        raise InputError(
            name or str(path),
            "is an operator list, not a trace: it has no called operators and no kernel_metadata",
            "name it in op_lists, or make a trace with pt_model_trace",
        )
    return dataclasses.replace(trace, include_all_non_op_selectives=True)


def _roots(trace: OpList) -> dict[str, OperatorEntry]:
    """Those of the traced model, as far as the trace tells."""
    notes = (note for note in trace.debug_info if note.startswith(_NEVER_RAN))
    unrun = filter(oplists.is_operator_name, (note.removeprefix(_NEVER_RAN) for note in notes))
    ran = {name: entry for name, entry in trace.operators.items() if entry.is_root_operator}
    return dict.fromkeys(unrun, _ROOT) | ran


def may_be_of(model: Need, trace: OpList) -> bool:
    """A trace may leave out roots that never ran, or hold those of models traced with this one."""
    listed, own = set(_roots(trace)), set(model.roots)
    return listed <= own or own <= listed


def traced_need(index: Index, model: Need, traces: Sequence[OpList], all_dtypes: bool) -> Need:
    """The model, narrowed to what its traces ran. Other tracers list operators that we lack."""
    ran = oplists.merge(traces)
    if ran.include_all_operators or model.script:  # A trace cannot say which overloads compile.
        return model
    operators = set(ran.operators)
    for name, entry in ran.operators.items():
        if entry.include_all_overloads:
            operators.update(index.overloads.get(name, ()))
    narrows_dtypes = not all_dtypes and not ran.include_all_non_op_selectives
    dtypes = {tag: sorted(found) for tag, found in ran.kernel_dtypes.items()}
    return dataclasses.replace(
        model, trace=Trace(sorted(operators), dtypes if narrows_dtypes else None)
    )


def trace_need(index: Index, trace: OpList, source: str, all_dtypes: bool) -> Need:
    """A trace whose model is not at hand: its root operators stand for the model."""
    roots = {
        found
        for name, entry in _roots(trace).items()
        for found in collect.expand(index, name, entry, source)
    }
    model = Need(source, roots=sorted(roots), classes=collect.listed_classes(index, trace))
    return traced_need(index, model, [trace], all_dtypes)


def registry_needs(
    index: Index, models: Sequence[Need], traces: Sequence[TraceFile], all_dtypes: bool
) -> list[Need]:
    """The needs of a registry's stored traces, then of its models, each narrowed by its own."""
    own: dict[str, list[OpList]] = {}
    needs = []
    for trace in traces:
        for match in _traced_models(models, trace):
            own.setdefault(match, []).append(trace.content)
        if trace.model is None:
            needs.append(trace_need(index, trace.content, trace.name, all_dtypes))
    for model in models:
        found = own.get(model.source)
        needs.append(traced_need(index, model, found, all_dtypes) if found else model)
    return needs


def notes(models: Sequence[Need], traces: Sequence[TraceFile]) -> Iterator[str]:
    """Names each stored trace that narrows none of the models beside it."""
    for trace in traces if models else ():
        if not _traced_models(models, trace):
            yield (
                f"note: {trace.name}: narrows no model, since its root operators are not those "
                "of one. If the model has changed, trace it again."
            )


def _traced_models(models: Sequence[Need], trace: TraceFile) -> list[str]:
    """Among several, those whose roots are all roots of the trace.

    One that only uses a part of another's operators may be a bystander, so it is left untraced.
    """
    if trace.model is not None:
        return [trace.model]
    if len(models) == 1:
        return [model.source for model in models if may_be_of(model, trace.content)]
    listed = set(_roots(trace.content))
    fitting = {m.source: frozenset(m.roots) for m in models if listed.issuperset(m.roots)}
    distinct = set(fitting.values())
    widest = {roots for roots in distinct if roots and not any(roots < o for o in distinct)}
    return [source for source, roots in fitting.items() if roots in widest]
