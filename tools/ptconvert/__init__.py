"""Turns TorchScript models into prepacked lite models. The only tool that imports torch."""
