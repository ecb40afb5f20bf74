"""Saves a model of generated methods, plain and prepacked, and eager PyTorch's results."""

import sys

import torch
from graphs import add_graphs
from int8_graphs import add_int8_graphs
from layers import add_layers
from programs import Programs

folder, seed = sys.argv[1:]
# The layouts of results are those of PyTorch's own kernels, which a mobile runtime has too.
torch.backends.mkldnn.enabled = False
torch.backends.quantized.engine = "qnnpack"
torch.set_num_threads(1)
torch.set_grad_enabled(False)
programs = Programs(int(seed))
add_layers(programs)
add_graphs(programs)
add_int8_graphs(programs)
programs.save(folder)
