"""What is measured, and what the tables call it. benchmark/BUILD.bazel has the targets."""

MODELS = {
    "mobilenet_v2": "MobileNetV2",
    "mobilenet_v2_int8": "MobileNetV2, int8",
    "transformer": "Transformer",
}

# The last part of each library's name.
SELECTIONS = {
    "untraced": "Untraced",
    "traced": "Traced",
    "tightest": "Traced, with `only_traced_paths`",
}

# PyTorch's own builds. The traced one runs TRACED_MODEL alone.
BASELINES = ("standard", "traced")
TRACED_MODEL = "mobilenet_v2"

# ptmobile::Model keeps the layout between their convolutions, which PyTorch's loader does not.
CHAINED_MODELS = ("mobilenet_v2",)

THREADS = (1, 2)

# A prepacked model cannot build without XNNPACK, nor a quantized one without QNNPACK.
CONFIGS = {
    "mobilenet_v2": ("dynamic_dispatch", "static_dispatch", "no_qnnpack"),
    "mobilenet_v2_plain": ("dynamic_dispatch", "no_xnnpack"),
    "mobilenet_v2_int8": ("dynamic_dispatch", "static_dispatch", "no_xnnpack"),
}
TITLES = MODELS | {"mobilenet_v2_plain": "MobileNetV2, not prepacked"}

# Libraries that the `libraries` section weighs: each one's label, and its title.
LIBRARIES = {
    "//benchmark:one_linear_untraced": "One `Linear(8, 8)`",
    "//tests/selective:mobilenet_v2_bundled": "MobileNetV2, traced on its bundled inputs",
    "//tests/teams:runtime": "Five teams' models, four of them traced",
    "//benchmark:mobilenet_v2_plain_untraced": "MobileNetV2, not prepacked: lite",
    "//tests/jit:mobilenet_v2": "The same: JIT",
    "//benchmark:stripes_inference": "The training example's network: inference",
    "//app/train:train_lib": "The same: training",
}

# The numbers of models in the generated repositories.
SCALES = (200, 2000)
MODELS_IN_A_PACKAGE = 4

BUILD_STEPS = {
    "untraced": "Cold build, untraced",
    "traced": "Then the trace and the traced library",
    "operator": "`aten::tanh` added to the untraced registry",
    "traced_operator": "Then added to the traced registry",
    "second_model": "A second model, MnasNet, untraced",
    "new_weights": "New weights, both libraries",
}


def baseline_of(model: str) -> str:
    """The smallest of PyTorch's own builds that runs the model."""
    return "traced" if model == TRACED_MODEL else "standard"
