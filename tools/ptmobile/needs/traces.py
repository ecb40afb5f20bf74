"""Reads traces, pairs them with their models, and narrows those models' needs."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ptmobile import oplists
from ptmobile.catalog.index import Index
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.errors import InputError
from ptmobile.needs import collect
from ptmobile.needs.need import Need, Trace
from ptmobile.oplists import OperatorEntry, OpList

# How our tracer's `debug_info` names each of the model's operators that did not run.
_NEVER_RAN = "never_ran="
_DTYPES = "dtypes="  # and the dtypes that the model stores or asks for, with commas between
_ROOT = OperatorEntry(True, False, False)


class TraceFile(NamedTuple):
    name: str  # what messages call it
    content: OpList
    model: str | None = None  # A stored trace does not say which model it ran.


class Narrowing(NamedTuple):
    """How far traces narrow their models, as `pt_op_registry`'s attributes say."""

    all_dtypes: bool = False
    only_traced_paths: bool = False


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


def recorded_trace(model: Need, events: Sequence[tuple[str, str, str]]) -> OpList:
    """The trace of a model, from the kind, the name and the detail of each of a tracer's events."""

    def of_kind(wanted: str) -> list[tuple[str, str]]:
        return [(name, detail) for kind, name, detail in events if kind == wanted]

    roots, calls = ({f"{n}.{d}" if d else n for n, d in of_kind(k)} for k in ("root", "call"))
    dtypes: dict[str, frozenset[str]] = {}
    for tag, dtype in of_kind("dtype"):
        dtypes[tag] = dtypes.get(tag, frozenset()) | {dtype}
    unrun = (_NEVER_RAN + name for name in set(model.roots) - roots)
    return OpList(
        operators={name: OperatorEntry(name in roots, False, False) for name in roots | calls},
        kernel_dtypes=dtypes,
        custom_classes=frozenset(name for name, _ in of_kind("class")),
        build_features=frozenset(name for name, _ in of_kind("feature")),
        debug_info=(*unrun, _DTYPES + ",".join(sorted(model.dtypes))),
    )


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


def traced_need(index: Index, model: Need, traces: Sequence[OpList], how: Narrowing) -> Need:
    """The model, narrowed to what its traces ran. Other tracers list operators that we lack."""
    ran = oplists.merge(traces)
    if ran.include_all_operators or model.script:  # A trace cannot say which overloads compile.
        return model
    operators = set(ran.operators)
    for name, entry in ran.operators.items():
        if entry.include_all_overloads:
            operators.update(index.overloads.get(name, ()))
    narrows_dtypes = not how.all_dtypes and not ran.include_all_non_op_selectives
    dtypes = {tag: sorted(found) for tag, found in ran.kernel_dtypes.items()}
    trace = Trace(sorted(operators), dtypes if narrows_dtypes else None, how.only_traced_paths)
    return dataclasses.replace(model, trace=trace)


def trace_need(index: Index, trace: OpList, source: str, how: Narrowing) -> Need:
    """A trace whose model is not at hand: its root operators stand for the model."""
    roots = {
        found
        for name, entry in _roots(trace).items()
        for found in collect.expand(index, name, entry, source)
    }
    named = [note.removeprefix(_DTYPES) for note in trace.debug_info if note.startswith(_DTYPES)]
    dtypes = set(",".join(named).split(",")).intersection(SCALAR_TYPES)
    chooses = any(index.operators[name].dtype_arguments for name in roots & index.operators.keys())
    if chooses and not named and not how.only_traced_paths:
        how = how._replace(all_dtypes=True)  # A branch that did not run may ask for any.
    classes = collect.listed_classes(index, trace)
    model = Need(source, roots=sorted(roots), classes=classes, dtypes=sorted(dtypes))
    return traced_need(index, model, [trace], how)


def registry_needs(
    index: Index, models: Sequence[Need], traces: Sequence[TraceFile], how: Narrowing
) -> list[Need]:
    """The needs of a registry's stored traces, then of its models, each narrowed by its own."""
    own: dict[str, list[OpList]] = {}
    needs = []
    for trace in traces:
        for match in _traced_models(models, trace):
            own.setdefault(match, []).append(trace.content)
        if trace.model is None:
            needs.append(trace_need(index, trace.content, trace.name, how))
    for model in models:
        found = own.get(model.source)
        needs.append(traced_need(index, model, found, how) if found else model)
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
