"""Reads, merges and writes PyTorch's operator lists and operator dependency graphs."""

from ptmobile.catalog.names import is_operator_name, nearest_names
from ptmobile.oplists.graph import BASE, ROOT, dump_dependency_graph, read_dependency_graph
from ptmobile.oplists.op_list import OperatorEntry, OpList, merge
from ptmobile.oplists.reader import read_op_list, read_with_keys
from ptmobile.oplists.writer import dump_op_list

__all__ = [
    "BASE",
    "ROOT",
    "OpList",
    "OperatorEntry",
    "dump_dependency_graph",
    "dump_op_list",
    "is_operator_name",
    "merge",
    "nearest_names",
    "read_dependency_graph",
    "read_op_list",
    "read_with_keys",
]
