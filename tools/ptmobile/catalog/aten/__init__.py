"""Runs torchgen from the pinned source, once for all runtimes."""
