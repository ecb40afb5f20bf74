"""Writes an operator list in PyTorch's dict form."""

from __future__ import annotations

from ptmobile.oplists.document import dump_document
from ptmobile.oplists.op_list import OperatorEntry, OpList


def dump_op_list(op_list: OpList) -> str:
    """YAML that torchgen's SelectiveBuilder reads. Equal lists give equal text."""
    operators, kernels = op_list.operators, op_list.kernel_dtypes
    return dump_document(
        {
            "include_all_operators": op_list.include_all_operators,
            "include_all_non_op_selectives": op_list.include_all_non_op_selectives,
            **_notes(op_list.debug_info),
            "operators": {name: _entry(operators[name]) for name in sorted(operators)},
            "kernel_metadata": {tag: sorted(kernels[tag]) for tag in sorted(kernels)},
            "custom_classes": sorted(op_list.custom_classes),
            "build_features": sorted(op_list.build_features),
        }
    )


def _entry(entry: OperatorEntry) -> dict[str, object]:
    return {
        "is_root_operator": entry.is_root_operator,
        "is_used_for_training": entry.is_used_for_training,
        "include_all_overloads": entry.include_all_overloads,
        **_notes(entry.debug_info),
    }


def _notes(notes: tuple[str, ...]) -> dict[str, list[str]]:
    return {"debug_info": list(notes)} if notes else {}
