"""Writes the example's input, and eager PyTorch's logits: WEIGHTS PHOTO INPUT LOGITS."""

import runpy
import sys

import numpy as np
import torch

weights, photo, input_out, logits_out = sys.argv[1:]
torch.set_num_threads(1)
model, (image,) = runpy.run_path("app/model.py")["mobilenet"](weights, photo)
np.save(input_out, image.numpy())
np.save(logits_out, model(image).detach().numpy())
