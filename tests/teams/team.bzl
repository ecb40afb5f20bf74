"""What one team declares for its model."""

load("//rules:defs.bzl", "pt_model_trace", "pt_op_registry")

visibility("//tests/teams/...")

def traced_team(name, model, inputs, deps = []):
    """Declares a registry, narrowed to `<name>_trace`.

    Args:
      name: the registry's name.
      model: the team's model.
      inputs: the cases to trace.
      deps: the model's custom operators.
    """
    pt_model_trace(
        name = name + "_trace",
        testonly = True,
        inputs = inputs,
        model = model,
        tags = ["full"],
        deps = deps,
    )
    pt_op_registry(
        name = name,
        testonly = True,
        tags = ["full"],
        traces = [name + "_trace"],
        visibility = ["//tests/teams:__pkg__"],
        deps = deps,
    )
