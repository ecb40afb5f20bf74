"""Frees a graph from the strides that its tensors had under export.

Here a tensor can have others: a caller may pass channels-last images, and our kernels lay out their
results as suits them. So `view`, which would then fail, becomes `reshape`. Where strides decide the
result, the tensor is given the ones that it had.
"""

from __future__ import annotations

from ptconvert.exported.program import Memory, Program, all_nodes

_VIEWS = ("aten::view", "aten::_unsafe_view")
# Strides decide whether these copy, and so whether a later write shows on both sides.
_MAY_COPY = (
    *_VIEWS,
    "aten::contiguous",
    "aten::flatten.using_ints",
    "aten::reshape",
    "aten::reshape_as",
    "aten::view_as",
)
READS_STRIDES = (
    "aten::_reshape_alias",
    "aten::as_strided",
    "aten::sym_storage_offset",
    "aten::sym_stride",
    "aten::view.dtype",
    "aten::view_as_complex",
)


def settle_strides(program: Program) -> None:
    memory = Memory(program.body)
    inputs = {id(value) for value in program.inputs}
    for position, node in enumerate(all_nodes(program.body)):
        if not (node.op in _MAY_COPY or node.op.startswith(READS_STRIDES)):
            continue
        owner = memory.owner(node.first)
        if node.op not in _MAY_COPY or memory.last_write.get(owner, -1) > position:
            # Stored tensors have their strides already, and a write must reach the caller's tensor.
            is_shared = owner.stored or (id(owner) in inputs and owner in memory.last_write)
            owner.keeps_strides = not is_shared
        elif node.op in _VIEWS:
            node.become("aten::reshape", self=node.first, shape=node.args["size"])
        elif node.op == "aten::view_as":
            node.op = "aten::reshape_as"
