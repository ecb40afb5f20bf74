"""Declares the files that generate.py writes for each test model."""

load("//tools/dev:torch_genrule.bzl", "torch_genrule")

visibility("private")

def _numbered(*bounds):
    return ["{}.npy".format(number) for number in range(*bounds)]

# The argument and the result of the first case.
_X_AND_Y = ["x.npy", "y.npy"]

# The arrays that each model's cases.json refers to.
_ARRAYS = {
    "audio": _numbered(4),
    "big_sum": _X_AND_Y,
    "branchy": _numbered(6),
    "control_flow": _numbered(4),
    "convnet": _X_AND_Y + _numbered(2),
    "detector": _numbered(6),
    "dynamic_int8": _X_AND_Y,
    "flatbuffer": _X_AND_Y + _numbered(2),
    "fp16_linear": _numbered(1),
    "int8": _X_AND_Y + _numbered(2),
    "lapack": _numbered(2),
    "lstm": _numbered(6),
    "mobilenet_v2": _X_AND_Y,
    "mobilenet_v2_bundled": _X_AND_Y,
    "mobilenet_v2_int8": _X_AND_Y,
    "mobilenet_v2_plain": _X_AND_Y,
    "one_linear": _X_AND_Y,
    "prepacked": _X_AND_Y + ["y_scaled.npy"] + _numbered(2),
    "text": _numbered(4),
    "transformer": _X_AND_Y + _numbered(2),
}

# Case files that hold a part of cases.json, and their arrays.
_PARTS = {
    "branchy": {
        "traced": _numbered(0, 2),
        "untraced_dtype": _numbered(2, 4),
        "untraced_path": _numbered(4, 6),
    },
    "detector": {"empty": _numbered(3)},
}

def _files(model):
    parts = [part + ".json" for part in _PARTS.get(model, {})]
    return ["model.pt", "model.ptl", "cases.json"] + parts + _ARRAYS[model]

def _group(name, folder, files):
    native.filegroup(name = name, srcs = [folder + "/" + file for file in files])

def test_models(name, models, seed = 0, prefix = ""):
    """Generates models in one action, since importing torch takes longer than most of them do.

    A model `m` gets the targets `m.ptl`, `m.pt`, and `m_cases`: cases.json with its arrays. Each
    file is `m/<file>`, and another case file `m/<stem>.json` has `m_<stem>_cases`.

    Args:
      name: the name of the action's target.
      models: the names of the models.
      seed: chooses the weights. The inputs and the code stay the same.
      prefix: a folder, ending in a slash, that starts the name of every file and target.
    """
    files = [model + "/" + file for model in models for file in _files(model)]
    torch_genrule(
        name = name,
        main = "generate.py",
        srcs = [":zoo", "//tools/ptconvert"],
        outs = [prefix + file for file in files],
        args = ["--out=$(RULEDIR)/" + prefix, "--seed={}".format(seed)] +
               ["--declared=" + file for file in files] + models,
    )
    for model in models:
        folder = prefix + model
        _group(folder + ".pt", folder, ["model.pt"])
        _group(folder + ".ptl", folder, ["model.ptl"])
        _group(folder + "_cases", folder, ["cases.json"] + _ARRAYS[model])
        for part, arrays in _PARTS.get(model, {}).items():
            _group("{}_{}_cases".format(folder, part), folder, [part + ".json"] + arrays)
