"""Shows Python the tensors inside a frozen model while it runs."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence

import torch

from ptconvert.cases import Case
from ptconvert.failure import cause_of
from ptconvert.freeze import FrozenModel
from ptconvert.graph import insert, insert_node
from ptconvert.lite import plain_kernels
from ptconvert.verify import repeatable
from ptmobile.errors import InputError


class Probes:
    """Adds calls of Python functions to a model, which is then good for nothing else."""

    def __init__(self, model: FrozenModel) -> None:
        self._model = model
        self._watchers: list[Callable[..., None]] = []
        _library()

    def add(self, graph: torch.Graph, watcher: Callable[..., None], *tensors: torch.Value) -> None:
        """Calls `watcher` with the tensors, at the graph's insertion point."""
        listed = insert_node(graph, "prim::ListConstruct", tensors, [torch.ListType.ofTensors()])
        insert(graph, "ptconvert::probe", listed.output(), len(self._watchers))
        self._watchers.append(watcher)

    def run(self, path: str, cases: Sequence[Case]) -> None:
        module = self._model.module()._c
        with torch.library._scoped_library("ptconvert", "IMPL") as library, plain_kernels():
            library.impl("probe", self._call, "CompositeExplicitAutograd")
            for case in cases:
                method = module._get_method(case.method)
                try:
                    with repeatable():
                        method(*copy.deepcopy(case.args))
                except Exception as error:  # PyTorch maps C++ exceptions to many Python types.
                    raise InputError(
                        path,
                        f"it does not run on {case.origin}: {cause_of(error)}",
                        f"give inputs that suit {method.schema}.",
                    ) from error

    def _call(self, tensors: list[torch.Tensor], number: int) -> None:
        self._watchers[number](*tensors)


@functools.cache
def _library() -> torch.library.Library:
    library = torch.library.Library("ptconvert", "DEF")
    # As a conservative operator, it is not removed for having no result.
    library.define("probe(Tensor[] tensors, int number) -> ()", alias_analysis="CONSERVATIVE")
    return library
