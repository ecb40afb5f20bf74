"""Declares a runtime for one model alone, and the test of that model on it."""

load("//rules:defs.bzl", "pt_model_test", "pt_selective_library")

visibility("private")

def short_name(path):
    """A target's name for a stored model."""
    return path.rpartition("/")[2].removeprefix("test_versioned_").replace(".ptl", "").replace(".", "_")

def conformance_test(name, model, variant = None, **kwargs):
    """`<name>_test` runs the model on `<name>`, which is selected for it.

    Args:
      name: the library's name.
      model: the model.
      variant: the stem of a .ptl and a .json file, to select for too and to run as `<variant>_test`.
      **kwargs: for pt_model_test.
    """
    runs = {name: kwargs | {"model": model}}
    if variant:
        runs[variant] = kwargs | {"inputs": [variant + ".json"], "model": variant + ".ptl"}

    pt_selective_library(name = name, models = [run["model"] for run in runs.values()], tags = ["manual"])
    for stem, run in runs.items():
        pt_model_test(name = stem + "_test", size = "medium", library = name, tags = ["full"], **run)
