"""Runs PyTorch's autograd generator from the pinned source, once for all training runtimes."""
