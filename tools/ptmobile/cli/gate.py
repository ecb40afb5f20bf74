"""Decides whether a model runs on a runtime that has already shipped."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node, split_node
from ptmobile.catalog.names import SCALAR_TYPES
from ptmobile.errors import InputError
from ptmobile.models import ModelInfo
from ptmobile.needs import collect, traces
from ptmobile.needs.need import Need
from ptmobile.needs.traces import TraceFile
from ptmobile.report.carried import contents_of, held_nodes, settings_of
from ptmobile.selection import checks
from ptmobile.selection.closure import ROOT
from ptmobile.selection.contents import Contents
from ptmobile.selection.select import Selection, makes_quantized, select

WILL_RUN, WILL_NOT_RUN, UNPROVEN = "will run", "will not run", "unproven"

_UNRECORDED = "; a library records one from its deps only if a model or `ops` names it"


@dataclass(frozen=True, order=True)
class Gap:
    """Something that the model needs, or may need, and the runtime lacks."""

    kind: str  # "operator", "class", "feature" or "dtypes"
    name: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    missing: Sequence[Gap] = ()
    unproven: Sequence[Gap] = ()
    fixes: Sequence[str] = ()  # for what is missing, where adding the model to a registry is none

    @property
    def name(self) -> str:
        return WILL_NOT_RUN if self.missing else UNPROVEN if self.unproven else WILL_RUN


def judge(
    index: Index, contents: Contents, model: ModelInfo, name: str, own: Sequence[TraceFile] = ()
) -> Verdict:
    """`own` are the model's traces. With them, the verdict is for inputs like those traced."""
    # A file in the wrong format is bad input. An operator that cannot run is a verdict.
    bare = collect.model_need(index, dataclasses.replace(model, operators={}), name)
    checks.check_format(bare, settings_of(contents))
    refused = dict(_too_new(index, model, name))
    usable = {key: count for key, count in model.operators.items() if key not in refused}
    need = collect.model_need(index, dataclasses.replace(model, operators=usable), name)
    refused |= checks.refusals(index, need, settings_of(contents))
    missing = [Gap("operator", key, f"the model {error.cause}") for key, error in refused.items()]
    missing += (gap for gap in _missing(index, contents, need) if gap.name not in refused)
    if missing:
        return Verdict(sorted(missing), fixes=sorted({error.fix for error in refused.values()}))
    for trace in own:
        _check_trace(need, trace)
    if own:
        how = traces.Narrowing(only_traced_paths=True)
        need = traces.traced_need(index, need, [trace.content for trace in own], how)
    selection = select(index, [need], settings_of(contents))
    gaps = list(_operator_gaps(contents, selection, need, model))
    gaps += _dtype_gaps(contents, selection, need)
    return Verdict(
        sorted(gap for gap, certain in gaps if certain),
        sorted(gap for gap, certain in gaps if not certain),
    )


def _check_trace(need: Need, trace: TraceFile) -> None:
    """Any other file would have the model do less than it does, and so pass."""
    fix = f"trace {need.source} with pt_model_trace"
    if contents_of(trace.content, trace.name):
        raise InputError(trace.name, "is a selection, not a trace", fix)
    if not (need.script or traces.may_be_of(need, trace.content)):
        cause = f"is not a trace of {need.source}: each has root operators that the other lacks"
        raise InputError(trace.name, cause, fix)


def _too_new(index: Index, model: ModelInfo, name: str) -> Iterator[tuple[str, InputError]]:
    for operator, count in model.operators.items():
        try:
            collect.model_need(index, dataclasses.replace(model, operators={operator: count}), name)
        except InputError as error:
            yield operator, error


def _registered(contents: Contents) -> set[str]:
    return {*contents.roots, *(contents.operators if contents.dispatch == "dynamic" else ())}


def _missing(index: Index, contents: Contents, need: Need) -> Iterator[Gap]:
    registered = _registered(contents)
    for name in set(need.roots) - registered:
        if _is_promoted(index, name) and not need.script:
            continue
        if name in contents.operators:
            yield Gap("operator", name, "compiled in, but static dispatch registers only roots")
        else:
            note = "" if collect.is_builtin(index, name) else _UNRECORDED
            yield Gap("operator", name, f"not in the library{note}")
    for name in set(need.classes) - set(contents.classes):
        yield Gap(
            "class", name, f"not in the library{'' if name in index.classes else _UNRECORDED}"
        )
    if makes_quantized(index, need) and not contents.quantized:
        yield Gap("feature", "quantized", "the library has no kernels for quantized tensors")
    for key, fallback in kinds.FALLBACKS.items():
        if key.lower() in need.features and fallback not in held_nodes(index, contents):
            detail = "the model stores such a view, and the library cannot resolve one"
            yield Gap("feature", key.lower(), detail)


def _is_promoted(index: Index, operator: str) -> bool:
    """Whether it is built into the interpreter, so that every runtime finds it."""
    definitions = index.nodes.get(node(kinds.PRIM, operator), ())
    return any(index.files[definition.file].core for definition in definitions)


def _operator_gaps(
    contents: Contents, selection: Selection, need: Need, model: ModelInfo
) -> Iterator[tuple[Gap, bool]]:
    """Each gap, and whether the model is sure to meet it."""
    present = {*contents.roots, *contents.operators}
    stems = {name.partition(".")[0] for name in _registered(contents)}
    for name in set(need.optional) - _registered(contents):
        stem = name.partition(".")[0]
        certain = stem in model.operators and stem not in stems
        yield Gap("operator", name, "the source may compile to it"), certain
    ran = need.trace.operators if need.trace else ()
    for name in set(selection.operators) - present - set(need.operators):
        source, *steps = selection.chain(name) or [""]
        callers = [n for kind, n in map(split_node, steps[:-1]) if kind in (ROOT, kinds.CALL)]
        caller = callers[-1] if callers else source
        detail = "the trace ran it" if name in ran else f"{caller} can call it"
        yield Gap("operator", name, detail), name in ran


def _dtype_gaps(contents: Contents, selection: Selection, need: Need) -> Iterator[tuple[Gap, bool]]:
    ran = (need.trace and need.trace.kernel_dtypes) or {}
    tags = {tag for _, definition in selection.definitions for tag in definition.tags}
    for tag in tags & contents.dtypes.keys():
        kept = contents.dtypes[tag]
        has = f"keeps only {', '.join(kept)}" if kept else "keeps no dtype"
        if seen := sorted(set(ran.get(tag, ())).difference(kept)):
            yield Gap("dtypes", tag, f"{has}, and the trace ran {', '.join(seen)}"), True
        elif set(selection.dtypes.get(tag, SCALAR_TYPES)).difference(kept):
            yield Gap("dtypes", tag, has), False
