"""Selects what a runtime holds: the closure of its needs over the operator index."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ptmobile.catalog import index as kinds
from ptmobile.catalog.data import POLICY, any_of
from ptmobile.catalog.index import Definition, Index, node, split_node
from ptmobile.needs.need import Need
from ptmobile.selection import training
from ptmobile.selection.closure import ROOT, Scope, Start, Walk, makes_nested
from ptmobile.selection.dtypes import may_be_complex, narrow_dtypes

RUNTIME = "the runtime itself"

_MAKES_QUANTIZED = any_of(POLICY["scope"]["makes_quantized"])
_STORED_BITS = {"conjugate": "aten::_conj", "negative": "aten::_neg_view"}
# An operator that takes a number may wrap it in a tensor.
_TAKES_NUMBER = re.compile(rf"{kinds.CALL} aten::(?!fill_)\w+\.Scalar")


@dataclass(frozen=True)
class Settings:
    dispatch: str = "dynamic"
    xnnpack: bool = True
    qnnpack: bool = True
    jit: bool = False
    training: bool = False

    @property
    def sections(self) -> list[str]:
        """Those of the operator index that such a runtime draws on."""
        return [kinds.JIT] * self.jit + [kinds.TRAINING] * self.training


@dataclass(frozen=True)
class Selection:
    index: Index
    settings: Settings
    scope: Scope
    needs: Sequence[Need]
    whole: Walk  # all that is kept as if there were no trace
    narrowed: Sequence[Walk]  # what traces ran, and what may run besides
    # The dtypes kept for each dtype switch that a trace narrowed. All others keep every dtype.
    dtypes: Mapping[str, frozenset[str]]
    # The roots of traced models that no trace ran, by model.
    never_ran: Mapping[str, Sequence[str]]

    @property
    def walks(self) -> Sequence[Walk]:
        return (self.whole, *self.narrowed)

    def __contains__(self, name: str) -> bool:
        return any(name in walk for walk in self.walks)

    def names(self, *wanted: str) -> list[str]:
        """The names of the selected nodes of some kinds."""
        pairs = (split_node(name) for walk in self.walks for name in walk)
        return sorted({rest for kind, rest in pairs if kind in wanted})

    @property
    def operators(self) -> list[str]:
        return self.names(ROOT, kinds.CALL, kinds.LOOKUP)

    @property
    def registered(self) -> list[str]:
        """The operators that can be looked up by name."""
        dynamic = self.settings.dispatch == "dynamic"
        return self.operators if dynamic else self.names(ROOT, kinds.LOOKUP)

    @property
    def traced(self) -> bool:
        return any(need.trace for need in self.needs)

    @property
    def definitions(self) -> Iterator[tuple[str, Definition]]:
        return (pair for walk in self.walks for pair in walk.definitions)

    @property
    def busy_files(self) -> set[str]:
        """Those with a dtype switch that a traced operator or an untraced root can reach."""
        return {d.file for walk in self.walks[:2] for _, d in walk.definitions if d.tags}

    @property
    def used_for_training(self) -> set[str]:
        """The operators that have a derivative here, all that those call, and what lists mark."""
        starts = [(node(kinds.DERIVATIVE, name), "") for name in self.names(kinds.DERIVATIVE)]
        pairs = map(split_node, Walk(self.index, self.scope).visit(starts))
        reached = {rest for kind, rest in pairs if kind in (kinds.CALL, kinds.LOOKUP)}
        asked = (name for need in self.needs if need.trained for name in need.operators)
        return {*reached, *asked, *(name for need in self.needs for name in need.training)}

    def chain(self, operator: str) -> list[str] | None:
        """The source that needs an operator, then each node on the way. Users' sources lead."""
        chains = [
            walk.chain(name)
            for name in (node(kind, operator) for kind in (ROOT, kinds.LOOKUP, kinds.CALL))
            for walk in self.walks
            if name in walk
        ]
        return min(chains, key=lambda chain: (chain[0] == RUNTIME, len(chain)), default=None)


def select(index: Index, needs: Sequence[Need], settings: Settings) -> Selection:
    """A need that is a torch.jit.save file, or is trained, turns that setting on."""
    settings = dataclasses.replace(
        settings,
        jit=settings.jit or any(need.script for need in needs),
        training=settings.training or any(need.trained for need in needs),
    )
    index = index.extended(settings.sections)
    quantized = any(makes_quantized(index, need) for need in needs)
    nested = any(makes_nested(need.operators) for need in needs)
    scope = Scope(quantized, settings.xnnpack, settings.qnnpack, nested)
    whole: list[Start] = []
    never_ran = {}
    for need in needs:
        if need.trace is None:
            whole += _starts(index, [need])
        elif unrun := sorted(set(need.roots) - set(need.trace.operators)):
            never_ran[need.source] = unrun
            whole += ((node(ROOT, name), need.source) for name in unrun)
    if settings.training:
        whole += training.derivatives(index, scope, _differentiated(index, needs))

    # What loading calls depends on the model, so it is narrowed only if every model is traced.
    walk = Walk(index, scope).visit(whole)
    traced = [need for need in needs if need.trace]
    loads_untraced = any(need.trace is None and (need.roots or need.optional) for need in needs)
    if not traced or loads_untraced or settings.sections:
        walk.visit((name, RUNTIME) for name in index.base)
    if not traced:
        return Selection(index, settings, scope, needs, walk, [], {}, never_ran)

    ran, may_run = _traced_walks(index, scope, traced)
    wide = _tags(walk)
    if in_all_dtypes := [n for n in traced if n.trace and n.trace.kernel_dtypes is None]:
        wide.update(*map(_tags, _traced_walks(index, scope, in_all_dtypes)))
    wraps_numbers = any(_TAKES_NUMBER.match(name) for name in may_run if name not in ran)
    dtypes = narrow_dtypes(traced, _tags(ran) - wide, _tags(may_run) - wide, wraps_numbers)
    return Selection(index, settings, scope, needs, walk, [ran, may_run], dtypes, never_ran)


def _starts(index: Index, needs: Iterable[Need]) -> list[Start]:
    return [(name, need.source) for need in needs for name in start_nodes(index, need)]


def _differentiated(index: Index, needs: Iterable[Need]) -> Iterator[Start]:
    """What may run with a gradient: a trained model, any scanned code, and what lists mark."""
    for need in needs:
        if need.trained or need.scanned:
            yield from _starts(index, [need])
        yield from ((node(ROOT, name), need.source) for name in need.training)


def _traced_walks(index: Index, scope: Scope, needs: Sequence[Need]) -> tuple[Walk, Walk]:
    """What the needs' traces ran, and what another input or another machine may run."""
    seen = {name for need in needs if need.trace for name in need.trace.operators}
    base = [(name, RUNTIME) for name in index.base]
    ran = Walk(index, scope, seen).visit(_starts(index, needs)).visit(base)
    may_run = Walk(index, dataclasses.replace(scope, complex=any(map(may_be_complex, needs))))
    if any_input := [need for need in needs if need.trace and not need.trace.only_traced_paths]:
        may_run.visit(_starts(index, any_input)).visit(base)
    return ran, may_run.visit((name, ran.chain(name)[0]) for name, d in ran.definitions if d.varies)


def start_nodes(index: Index, need: Need) -> Iterator[str]:
    yield from (node(ROOT, name) for name in (*need.roots, *need.optional))
    yield from (node(kinds.CALL, name) for name in need.calls)
    yield from (node(kinds.CLASS, name) for name in need.classes)
    yield from (found for name in need.symbols for found in index.symbols.get(name, ()))
    yield from (node(kinds.LOOKUP, _STORED_BITS[f]) for f in need.features if f in _STORED_BITS)


def makes_quantized(index: Index, need: Need) -> bool:
    """Whether a quantized tensor can come to exist. If none can, no QuantizedCPU kernel runs."""
    names = (*need.operators, *need.classes, *need.symbols, *need.features)
    return any(map(_MAKES_QUANTIZED.search, names)) or any(
        _is_quantized_code(index, name) for name in need.operators if name in index.operators
    )


def _is_quantized_code(index: Index, operator: str) -> bool:
    """Whether the operator has no kernel but among the quantized ones."""
    serves = index.operators[operator].serves or {}
    if "CPU" not in serves:
        return "QuantizedCPU" in serves
    kernels = index.nodes.get(node(kinds.KERNEL, operator, serves["CPU"]), ())
    called = (d for kernel in kernels for call in kernel.calls for d in index.nodes.get(call, ()))
    return any(Scope().holds(d) and not Scope(quantized=False).holds(d) for d in called)


def _tags(walk: Walk) -> set[str]:
    return {tag for _, definition in walk.definitions for tag in definition.tags}
