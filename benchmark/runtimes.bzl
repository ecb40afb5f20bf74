"""Declares the libraries of one test model, and the programs that time them."""

load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//rules:defs.bzl", "pt_model_trace", "pt_op_registry", "pt_selective_library")

visibility("private")

_MANUAL = ["manual"]

def _model(name):
    return "//tests/models:{}.ptl".format(name)

def _program(library):
    cc_binary(
        name = library + "_benchmark",
        tags = _MANUAL,
        deps = ["//runtime/testing:benchmark_main", library],
    )

def untraced_runtime(name):
    """Declares `<name>_untraced` and `<name>_untraced_benchmark` for the model of that name."""
    pt_selective_library(name = name + "_untraced", models = [_model(name)], tags = _MANUAL)
    _program(name + "_untraced")

def traced_runtimes(name):
    """Declares `<name>_trace`, `<name>_tightest`, `<name>_traced` and `<name>_traced_benchmark`.

    Args:
      name: the name of a test model.
    """
    pt_model_trace(
        name = name + "_trace",
        inputs = ["//tests/models:{}_cases".format(name)],
        model = _model(name),
        tags = _MANUAL,
    )
    for library, tightest in [(name + "_tightest", True), (name + "_traced", False)]:
        pt_op_registry(
            name = library + "_ops",
            only_traced_paths = tightest,
            tags = _MANUAL,
            traces = [name + "_trace"],
        )
        pt_selective_library(name = library, registry = library + "_ops", tags = _MANUAL)
    _program(name + "_traced")
