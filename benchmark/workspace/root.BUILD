load(
    "@rules_pytorch_mobile//rules:defs.bzl",
    "pt_model_trace",
    "pt_op_registry",
    "pt_selective_library",
)

# The benchmark adds an operator to each of these lists.
UNTRACED_OPS = []

TRACED_OPS = []

pt_op_registry(
    name = "untraced_ops",
    models = ["model.ptl"],
    ops = UNTRACED_OPS,
)

pt_selective_library(
    name = "untraced",
    registry = ":untraced_ops",
)

pt_model_trace(
    name = "trace",
    inputs = ["x.npy"],
    model = "model.ptl",
)

pt_op_registry(
    name = "traced_ops",
    ops = TRACED_OPS,
    traces = [":trace"],
)

pt_selective_library(
    name = "traced",
    registry = ":traced_ops",
)

pt_selective_library(
    name = "second",
    models = ["second.ptl"],
)
