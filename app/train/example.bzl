"""Saves a model to train, and tests its training against eager PyTorch."""

load("//toolchains:python.bzl", "python_test")
load("//tools/dev:emulated.bzl", "emulated")
load("//tools/dev:torch_genrule.bzl", "torch_genrule")

visibility("//tests/...")

def trainable_model(name):
    """Makes `<name>.ptl`, `<name>.pt` and `<name>_batches.zip` from `<name>.py`."""
    outs = {"batches": name + "_batches.zip", "lite": name + ".ptl", "script": name + ".pt"}
    torch_genrule(
        name = name,
        srcs = [name + ".py", "//tools/ptconvert"],
        outs = outs.values(),
        args = ["$(execpath {}.py)".format(name)] + ["--{}=$(execpath {})".format(*out) for out in outs.items()],
        main = "//app/train:save_model.py",
        tags = ["manual"],
    )

def training_test(name, program, model, tags):
    """Trains a model, and compares the result with eager PyTorch's.

    Args:
      name: the test's name.
      program: a build of train.cc.
      model: one of the two files of a `trainable_model`.
      tags: for the test.
    """
    stem = model.rpartition(".")[0]
    files = [stem + ".py", name + "_program", model, stem + "_batches.zip"]
    emulated(name = name + "_program", program = program, tags = ["manual"], testonly = True)
    python_test(
        name = name,
        size = "medium",
        args = ["$(rootpath {})".format(file) for file in files],
        data = files,
        main = "//app/train:train_test.py",
        tags = tags,
        torch = True,
    )
