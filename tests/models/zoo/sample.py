"""What a test model is made of, and how it gets its weights and inputs."""

import copy
import io
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.utils.bundled_inputs import augment_many_model_functions_with_bundled_inputs


@dataclass(frozen=True)
class Sample:
    """A scripted or traced model, and the files to write beside it."""

    script: torch.jit.ScriptModule
    case_files: dict[str, list[dict]]
    arrays: dict[str, torch.Tensor] = field(default_factory=dict)  # Tensors with a fixed file name.
    extra_files: dict[str, str] = field(default_factory=dict)
    form: str = "plain"  # Or "prepacked", through the converter, or "flatbuffer".


def call(eager, *args, method="forward", **tolerances):
    """Gives a case that expects what the eager model returns."""
    assert not isinstance(eager, torch.jit.ScriptModule)
    with torch.no_grad():
        expected = getattr(eager, method)(*copy.deepcopy(args))
    return {"method": method, "args": list(args), "expected": expected, **tolerances}


def forward_arrays(case):
    """Names the one argument and the result of a case x.npy and y.npy."""
    return {"x.npy": case["args"][0], "y.npy": case["expected"]}


def traced(eager, *args):
    return torch.jit.trace(eager, args, check_trace=False)


def scripted_with_inputs(eager, **calls):
    """Scripts a model, and bundles a list of argument tuples for each method named."""
    # Bundling changes the model's class, which a loaded copy shares with no other model.
    script = torch.jit.load(io.BytesIO(torch.jit.script(eager).save_to_buffer()))
    by_method = {getattr(script, name): arguments for name, arguments in calls.items()}
    augment_many_model_functions_with_bundled_inputs(script, by_method, skip_size_check=True)
    return script


def inputs(stream=0):
    """Gives the generator for inputs, which do not follow the seed of the weights."""
    return torch.Generator().manual_seed(1000 + stream)


def noise(*shape, stream=0):
    return torch.randn(shape, generator=inputs(stream))


def tokens(vocabulary, *shape, stream=0):
    return torch.randint(vocabulary, shape, generator=inputs(stream))


def images(count, size, stream=0):
    """Gives images with a tint and coarse shapes. Plain noise all looks alike after pooling."""
    shapes = nn.functional.interpolate(noise(count, 3, 6, 6, stream=stream), size, mode="bilinear")
    tint = noise(count, 3, 1, 1, stream=stream + 100)
    return shapes + 0.5 * tint + 0.2 * noise(count, 3, size, size, stream=stream + 200)


def settle_batch_norm(model, batch, scale=(0.5, 1.5), shift=(-0.5, 0.5)):
    """Gives each batch norm random weights and the statistics of a batch, then calls eval()."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, *scale)
            nn.init.uniform_(layer.bias, *shift)
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(batch)
    return model.eval()
