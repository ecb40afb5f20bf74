"""Makes the modules of PyTorch's test/mobile/model_test, as its gen_test_model.py does."""

import contextlib
import runpy
import sys
from pathlib import Path
from unittest import mock

import torch
import torchvision

from ptconvert.archive import make_reproducible

# QNNPACK can run a 3-D convolution, but cannot save one.
SAVING_ENGINE = "fbgemm"


class ModelTest:
    def __init__(self, generator: Path):
        sys.path.insert(0, str(generator.parent))
        torch.set_num_threads(1)
        torch.backends.quantized.engine = SAVING_ENGINE
        script = runpy.run_path(str(generator))
        self._classes = {name: type(module) for name, module in script["all_modules"].items()}
        self._traced = script["models_need_trace"]

    def eager(self, name, engine=SAVING_ENGINE):
        """A new module, with the same weights each time."""
        torch.backends.quantized.engine = engine
        torch.manual_seed(0)
        with _defined_quantized_weights():
            module = self._classes[name]()
        if isinstance(module, torch.nn.Module):
            return module
        with _random_weights("mobilenet_v2"), _random_weights("resnet18"):
            return module.getModule()

    def lite(self, name):
        """The bytes of its .ptl file."""
        module = self.eager(name)
        script = torch.jit.trace(module, []) if name in self._traced else torch.jit.script(module)
        return lite_bytes(script)


def lite_bytes(script):
    return make_reproducible(script._save_to_buffer_for_lite_interpreter())


@contextlib.contextmanager
def _random_weights(network):
    """Stands in for torchvision's weights, which it would download."""
    make = getattr(torchvision.models, network)

    def untrained(weights):
        model = make(weights=None)
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        with torch.no_grad():
            model(torch.randn(4, 3, 64, 64))  # Without statistics, activations fade to nothing.
        return model

    with mock.patch.object(torchvision.models, network, untrained):
        yield


def _defined_quantized_weights():
    """A quantized layer that was not converted from a float one has uninitialised weights."""

    def per_tensor(size, *, scale, zero_point, dtype, **_):
        return torch.quantize_per_tensor(torch.randn(size), scale, zero_point, dtype)

    def per_channel(size, *, scales, zero_points, axis, dtype, **_):
        return torch.quantize_per_channel(torch.rand(size) * 100, scales, zero_points, axis, dtype)

    return mock.patch.multiple(
        torch, _empty_affine_quantized=per_tensor, _empty_per_channel_affine_quantized=per_channel
    )
