"""Reads the `inputs` of a rule, and writes them in the plain form that the C++ runners read."""

from ptmobile.cases.case import Case, Tensor, map_leaves
from ptmobile.cases.inputs import read_inputs
from ptmobile.cases.plain import write_plain

__all__ = ["Case", "Tensor", "map_leaves", "read_inputs", "write_plain"]
