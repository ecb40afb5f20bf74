"""Generates the rules' reference from their docstrings."""
