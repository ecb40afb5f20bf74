"""Checks that trimming the torch toolchain left all that exporting a model needs."""

import io

import numpy as np
import safetensors.torch
import torch
import torchvision
from PIL import Image
from torch.utils.mobile_optimizer import optimize_for_mobile

model = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.ReLU()).eval()
image = torch.rand(1, 3, 4, 4)
optimized = optimize_for_mobile(torch.jit.script(model))
assert "prepacked::conv2d_clamp_run" in torch.jit.export_opnames(optimized)
torch.testing.assert_close(optimized(image), model(image))
assert "qnnpack" in torch.backends.quantized.supported_engines

boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2]])
assert torchvision.ops.nms(boxes, torch.tensor([0.1, 0.9]), 0.5).tolist() == [1]
assert safetensors.torch.load(safetensors.torch.save({"x": image}))["x"].equal(image)

jpeg = io.BytesIO()
Image.new("RGB", (8, 8)).save(jpeg, "JPEG")
assert np.asarray(Image.open(jpeg)).shape == (8, 8, 3)
