"""Declares a runtime for one test model alone, and the test of that model on it."""

load("//rules:defs.bzl", "pt_model_test", "pt_model_trace", "pt_op_registry", "pt_selective_library")

visibility("//tests/...")

def _library_tags(tags):
    """Only `full` says whether the default test run builds a target."""
    return [tag for tag in tags if tag == "full"]

def _test(name, model, cases, tags):
    pt_model_test(
        name = name + "_test",
        size = "medium",
        inputs = ["//tests/models:{}_cases".format(cases)],
        library = name,
        model = "//tests/models:{}.ptl".format(model),
        tags = tags,
    )

def model_runtime(name, deps = [], tags = []):
    """`<name>` is selected for the model of that name, and `<name>_test` runs all its cases."""
    models = ["//tests/models:{}.ptl".format(name)]
    pt_selective_library(name = name, models = models, deps = deps, tags = _library_tags(tags))
    _test(name, name, name, tags)

def traced_runtime(name, model, traced_cases = None, tested_cases = None, narrowing = {}, deps = [], tags = []):
    """`<name>` is narrowed to `<name>_trace`, and `<name>_test` runs the model on it.

    Args:
      name: the library's name.
      model: the name of a test model.
      traced_cases: the name of the cases to trace, if not all of the model's, or "bundled".
      tested_cases: the same, to test.
      narrowing: attributes of the registry, such as `all_dtypes`.
      deps: the model's custom operators.
      tags: for the test.
    """
    pt_model_trace(
        name = name + "_trace",
        inputs = [] if traced_cases == "bundled" else ["//tests/models:{}_cases".format(traced_cases or model)],
        model = "//tests/models:{}.ptl".format(model),
        tags = _library_tags(tags),
        deps = deps,
    )
    pt_op_registry(
        name = name + "_ops",
        tags = _library_tags(tags),
        traces = [name + "_trace"],
        deps = deps,
        **narrowing
    )
    pt_selective_library(name = name, registry = name + "_ops", tags = _library_tags(tags))
    _test(name, model, tested_cases or model, tags)
