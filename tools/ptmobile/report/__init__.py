"""Explains a linked library's size."""
