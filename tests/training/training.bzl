"""Saves a scripted model to train, and tests training against eager PyTorch."""

load("//toolchains:python.bzl", "python_test")
load("//tools/dev:emulated.bzl", "emulated")
load("//tools/dev:torch_genrule.bzl", "torch_genrule")

visibility("private")

def scripted_model(name, source):
    """Makes `<name>.ptl`, `<name>.pt` and `<name>_batches.zip` from a Python file."""
    outs = {"batches": name + "_batches.zip", "lite": name + ".ptl", "script": name + ".pt"}
    torch_genrule(
        name = name,
        srcs = [source, "//tools/ptconvert"],
        outs = outs.values(),
        args = ["$(execpath {})".format(source)] + ["--{}=$(execpath {})".format(*out) for out in outs.items()],
        main = "save_model.py",
        tags = ["manual"],
    )

def training_test(name, program, source, model, batches, tags):
    """Trains a model, and compares the result with eager PyTorch's.

    Args:
      name: the test's name.
      program: a build of //app/train:train.cc.
      source: the Python file whose `make` gives the model and its batches.
      model: that model, saved.
      batches: a model that gives those batches.
      tags: for the test.
    """
    files = [source, name + "_program", model, batches]
    emulated(name = name + "_program", program = program, tags = ["manual"], testonly = True)
    python_test(
        name = name,
        size = "medium",
        args = ["$(rootpath {})".format(file) for file in files],
        data = files,
        main = "train_test.py",
        tags = tags,
        torch = True,
        visibility = ["//app/train:__pkg__"],
    )
