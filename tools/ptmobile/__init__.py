"""The tools behind rules_pytorch_mobile. Only the `pt` command is public."""
