"""Freezes a TorchScript module and moves its convolutions and linear layers to XNNPACK."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import torch

from ptconvert.failure import cause_of
from ptconvert.graph import all_nodes
from ptconvert.layers import prepack_layers
from ptmobile.errors import InputError

_DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
_DROPOUT_KINDS = frozenset(f"aten::{name}{suffix}" for name in _DROPOUTS for suffix in ("", "_"))
# The mobile optimizer's folding of batch norm gives wrong weights for traced models, where the
# folding of frozen graphs is right. prepack_layers does the work of the other pass.
_SKIPPED_PASSES = {
    torch._C._MobileOptimizerType.CONV_BN_FUSION,
    torch._C._MobileOptimizerType.INSERT_FOLD_PREPACK_OPS,
}


def is_training(module: torch.jit.ScriptModule) -> bool:
    """Tells whether a module is in training mode. A frozen one has no mode."""
    return bool(module._c.hasattr("training") and module._c.getattr("training"))


def prepack(
    path: str, module: torch.jit.ScriptModule, methods: Sequence[str]
) -> torch.jit.ScriptModule:
    """Gives an optimized copy of a module, for inference, that has only the given methods."""
    was_training = is_training(module)
    module.eval()
    _separate_bundled_inputs(module, methods)
    preserved = [name for name in methods if name != "forward"]
    try:
        frozen = torch._C._freeze_module(module._c, preserved)
        for name in methods:
            graph = frozen._get_method(name).graph
            _refuse_fixed_training(path, graph, was_training)
            torch._C._jit_pass_optimize_frozen_graph(graph, True)
            prepack_layers(graph)
        optimized = torch._C._jit_pass_optimize_for_mobile(frozen, _SKIPPED_PASSES, preserved)
    except (RuntimeError, IndexError, ValueError) as error:
        raise InputError(
            path,
            f"PyTorch cannot optimize it: {cause_of(error)}",
            "set `optimize = False` to convert it as it is.",
        ) from error
    result: torch.jit.ScriptModule = torch.jit._recursive.wrap_cpp_module(optimized)
    return result


def _separate_bundled_inputs(module: torch.jit.ScriptModule, methods: Sequence[str]) -> None:
    """Freezing refuses lists that share a tensor, as when two methods bundle the same input."""
    for method in methods:
        attribute = f"_bundled_inputs_deflated_{method}"
        if module._c.hasattr(attribute):
            module._c.setattr(attribute, copy.deepcopy(module._c.getattr(attribute)))


def _refuse_fixed_training(path: str, graph: torch.Graph, was_training: bool) -> None:
    """Refuses layers that tracing fixed in training mode, where eval() cannot reach them."""
    for node in all_nodes(graph):
        if node.kind() == "aten::batch_norm":
            has_statistics = node.namedInput("running_mean").type().kind() != "NoneType"
            fixed = has_statistics and node.namedInput("training").toIValue() is True
        elif node.kind() in _DROPOUT_KINDS:
            # Some models drop values on purpose in eval mode too.
            drops = node.namedInput("p").toIValue() != 0
            fixed = was_training and drops and node.namedInput("train").toIValue() is True
        else:
            continue
        if fixed:
            raise InputError(
                path,
                f"it was traced in training mode, so {node.kind()} always acts as in training",
                "call model.eval() before torch.jit.trace, or set `optimize = False` to train it.",
            )
