"""The benchmark: our runtimes beside those of PyTorch's own build."""
