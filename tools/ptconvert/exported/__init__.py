"""Turns torch.export archives into TorchScript modules.

`archive` reads the file and `parse` makes a `program.Program` of each graph. `compatibility`,
`layers`, `state` and `layout` rewrite it, in that order. `emit` and `checks` write it as
TorchScript IR, into the module that `translate` makes.

No text from a file is ever compiled or evaluated: graphs are built node by node, pickles are read
with `weights_only`, and size expressions are walked as syntax trees.
"""
