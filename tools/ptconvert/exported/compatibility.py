"""Rewrites what PyTorch 2.6's runtime lacks, where that is exact, and finds what is left."""

from __future__ import annotations

import importlib
from collections.abc import Iterator

import torch

from ptconvert.exported.builder import ARITHMETIC
from ptconvert.exported.emit import is_special
from ptconvert.exported.parse import Unsupported
from ptconvert.exported.program import (
    SAME,
    Node,
    Program,
    Value,
    all_blocks,
    all_nodes,
    schema_of,
    used_values,
)

# They restate what export inferred, or serve only a profiler.
_NO_EFFECT = (
    "aten::_assert_tensor_metadata",
    "aten::sym_constrain_range",
    "aten::sym_constrain_range_for_size",
    "profiler::_record_function_enter",
    "profiler::_record_function_enter_new",
    "profiler::_record_function_exit",
    "profiler::_record_function_exit._RecordFunction",
)
_RENAMED = {
    "aten::detach_": "aten::detach",
    "aten::lift_fresh": SAME,
    "aten::lift_fresh_copy": "aten::clone",
    "aten::rand_like.generator": "aten::rand_like",
    "aten::randint_like.generator": "aten::randint_like",
    "aten::randint_like.low_generator_dtype": "aten::randint_like.low_dtype",
    "aten::randn_like.generator": "aten::randn_like",
}
# Arguments that came after 2.6, and whose False is what 2.6 does. None always is.
_NEW_FLAGS = ("align_to_window", "enable_gqa")
_WIDENING_PRODUCTS = tuple(f"aten::{name}.dtype" for name in ("addmm", "baddbmm", "bmm", "mm"))
_NAMESPACES = ("aten::", "torchvision::")
_OPENS_FILES = "aten::from_file"


def make_compatible(program: Program) -> None:
    if any(node.op.startswith("torchvision::") for node in all_nodes(program.body)):
        importlib.import_module("torchvision")  # Defines its operators, and takes seconds.
    used = used_values(program)
    for block in list(all_blocks(program.body)):
        block.nodes = [new for node in block.nodes for new in _rewritten(node, used)]


def _rewritten(node: Node, used: set[Value]) -> Iterator[Node]:
    if node.op in _NO_EFFECT:
        return
    node.op = _RENAMED.get(node.op, node.op)
    if node.op == "aten::_fused_rms_norm" and node.outputs[1] not in used:
        node.become("aten::rms_norm", **node.args)
    elif node.op == "prims::convert_element_type":
        node.become("aten::_to_copy", self=node.first, dtype=node.args["dtype"])
    elif node.op in _WIDENING_PRODUCTS:
        node.op, dtype = node.op.removesuffix(".dtype"), node.args.pop("out_dtype")
        for name, value in node.args.items():
            if isinstance(value, Value) and value.kind is torch.Tensor:
                node.args[name] = wide = Value(torch.Tensor, dtype, value.sizes, value.strides)
                yield Node("aten::to.dtype", {"self": value, "dtype": dtype}, [wide], node.module)
    for name in _unknown_arguments(node):
        if node.args[name] is None or (name in _NEW_FLAGS and node.args[name] is False):
            del node.args[name]
    yield node


def _unknown_arguments(node: Node) -> list[str]:
    schema = schema_of(node.op)
    known = [argument.name for argument in schema.arguments] if schema else node.args
    return [name for name in node.args if name not in known]


def missing(program: Program) -> Iterator[tuple[str, str]]:
    """Gives each thing that the runtime cannot do, and the module that asks for it."""
    for node in all_nodes(program.body):
        if node.op in ARITHMETIC or is_special(node.op):
            continue
        if node.op.startswith(("auto_functionalized", "with_effects")):
            yield next(arg for arg in node.args.values() if isinstance(arg, str)), node.module
        elif node.op == "wrap_with_autocast":
            yield "torch.autocast", node.module
        elif (
            not node.op.startswith(_NAMESPACES)
            or node.op.startswith(_OPENS_FILES)
            or not schema_of(node.op)
        ):
            yield node.op, node.module
        else:
            for name in _unknown_arguments(node):
                yield f"{node.op} with the argument `{name}`", node.module
            for arg in node.args.values():
                if isinstance(arg, Unsupported):
                    yield f"{node.op} with {arg}", node.module


def training_layers(program: Program) -> Iterator[Node]:
    """Gives the nodes that show a model to have been exported in training mode."""
    for node in all_nodes(program.body):
        args = node.args
        normalizes = "batch_norm" in node.op and args.get("running_mean") is not None
        drops = "dropout" in node.op and args.get("train") and args.get("p")
        if (normalizes and args.get("training")) or drops or args.get("dropout_p"):
            yield node
