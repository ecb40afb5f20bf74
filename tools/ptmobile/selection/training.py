"""Finds the operators whose derivatives a training runtime holds."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator

from ptmobile.catalog import index as kinds
from ptmobile.catalog.index import Index, node, split_node
from ptmobile.needs.need import Need
from ptmobile.selection.closure import Scope, Start, Walk


def for_training(need: Need) -> Need:
    """A trace runs inference, which takes other paths, so it narrows nothing that is trained."""
    return dataclasses.replace(need, trained=True, trace=None)


def derivatives(index: Index, scope: Scope, starts: Iterable[Start]) -> list[Start]:
    """The derivative of each operator that autograd sees when the starts run.

    A backward pass records no graph, so what derivatives call needs none of its own.
    """
    walk = _AboveAutograd(index, scope).visit(starts)
    found = (name for name in walk if split_node(name)[0] == kinds.DERIVATIVE)
    return [(name, walk.chain(name)[0]) for name in found]


class _AboveAutograd(Walk):
    """Goes into an operator's code only where autograd does: a kernel for the CPU runs below it."""

    def successors(self, name: str) -> Iterator[str]:
        return iter(()) if split_node(name)[0] == kinds.DERIVATIVE else super().successors(name)

    def _kernels(self, operator: str) -> Iterator[str]:
        known = self._index.operators.get(operator)
        if (derivative := node(kinds.DERIVATIVE, operator)) in self._index.nodes:
            yield derivative
        elif not (known and known.serves) or known.serves.get("CPU") == "CompositeImplicitAutograd":
            yield from super()._kernels(operator)
