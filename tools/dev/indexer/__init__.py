"""Derives the operator index from PyTorch's compiled code."""
