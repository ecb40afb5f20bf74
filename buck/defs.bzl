"""Buck2 macros that build PyTorch's mobile runtime with `pt build`. See docs/buck.md.

This file loads no other, so copy it into your repository.
"""

# The prelude runs a genrule with either label on this machine, where `pt` and its cache are.
_LOCAL = ["network_access", "uses_local_filesystem_abspaths"]

_PLAIN = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

def _quote(word):
    # Buck expands `$(` in a command even between quotes, so the two are kept apart.
    return "'" + word.replace("'", "'\\''").replace("$(", "$''(") + "'"

def _strings(name, attribute, value):
    if type(value) != type([]) or [item for item in value if type(item) != type("")]:
        fail("{}: `{}` must be a list of strings, without select(), and is {}.".format(name, attribute, repr(value)))
    return value

def _options(name, attribute, flag, values):
    return [flag + "=" + value for value in _strings(name, attribute, values)]

def _paths(name, attribute, sources, srcs):
    """Adds files and targets to the `srcs` of a genrule, and gives their paths in its folder."""
    paths = []
    for source in _strings(name, attribute, sources):
        known = [path for path, other in srcs.items() if other == source]
        if known:
            path = known[0]
        elif ":" in source:
            # A macro cannot know the name of a target's output, so it takes the target's.
            path = "targets/{}/{}".format(len(srcs), source.rpartition(":")[2].removesuffix("]").rpartition("[")[2])
        else:
            path = "files/" + source
        srcs[path] = source
        paths.append(path)
    return paths

def _models(name, models, inputs, expected, srcs):
    words = []
    for model, path in zip(models, _paths(name, "models", models, srcs)):
        words.append("--model=" + path)
        for attribute, files in [("inputs", inputs), ("expected", expected)]:
            if type(files) != type({}) or [key for key in files if key not in models]:
                fail("{}: `{}` must be a dict from entries of `models` to lists of files.".format(name, attribute))
            if files.get(model):
                words += ["--" + attribute] + _paths(name, attribute, files[model], srcs)
    if (inputs or expected) and not models:
        fail("{}: `inputs` and `expected` are for the entries of `models`, and there are none.".format(name))
    return words

def _pt_build(name, words, tail, labels = [], **kwargs):
    # buildifier: disable=native-genrule
    native.genrule(
        name = name,
        # Buck cannot see the release of `pt` or the NDK, so no other machine may take the result.
        cacheable = False,
        cmd = " ".join([_quote(word) for word in [read_root_config("pytorch_mobile", "pt", "pt"), "build"] + words] + [tail]),
        labels = labels + _LOCAL,
        **kwargs
    )

def pt_op_registry(
        name,
        models = [],
        ops = [],
        op_lists = [],
        traces = [],
        deps = [],
        srcs = [],
        inputs = {},
        expected = {},
        custom_names = [],
        dependency_graphs = [],
        all_dtypes = False,
        only_traced_paths = False,
        training = False,
        torchvision = False,
        **kwargs):
    """Checks and collects what a team's models need, for a library or another registry.

    Args:
      name: the target's name.
      models: lite models, or `.pt2` and `torch.jit.save` files to convert.
      ops: operators by name.
      op_lists: operator lists.
      traces: stored trace files.
      deps: other registries, to merge.
      srcs: the C++ sources and headers of custom operators.
      inputs: for an entry of `models`, the `.npy` and case files to trace and test it with.
      expected: for an entry of `models`, the `.npy` results of those inputs.
      custom_names: operators and classes that `srcs` name only at run time.
      dependency_graphs: files with more edges for the operator index.
      all_dtypes: whether traced kernels keep all their dtypes.
      only_traced_paths: whether traces also leave out the inner operators that did not run.
      training: whether its models, and those of `deps`, are trained on the device.
      torchvision: whether to add torchvision's operators.
      **kwargs: common attributes, such as `visibility`.
    """
    files = {}
    full_name = (package_name() + "/" + name).lstrip("/")
    readable = "".join([x if x in _PLAIN else "_" for x in full_name.replace("/", "-").elems()]).lstrip("-")

    # Two registries must not share a name, even where their labels look alike here.
    is_exact = len(readable) <= 80 and readable.replace("-", "/") == full_name
    words = ["--name=" + (readable if is_exact else "{}-{}".format(readable[-80:].lstrip("-"), abs(hash(full_name))))]
    for attribute, sources in [("op_lists", op_lists), ("deps", deps), ("srcs", srcs)]:
        words += _paths(name, attribute, sources, files)
    words += _models(name, models, inputs, expected, files)
    words += _options(name, "ops", "--op", ops) + _options(name, "custom_names", "--custom-name", custom_names)
    words += ["--trace=" + path for path in _paths(name, "traces", traces, files)]
    words += ["--graph=" + path for path in _paths(name, "dependency_graphs", dependency_graphs, files)]
    switches = {"all_dtypes": all_dtypes, "only_traced_paths": only_traced_paths, "torchvision": torchvision, "training": training}
    for attribute, value in switches.items():
        if type(value) != type(True):
            fail("{}: `{}` must be True or False, and is {}.".format(name, attribute, repr(value)))
        words += ["--" + attribute.replace("_", "-")] if value else []
    _pt_build(name, words, '--save-registry "$OUT"', out = "registry", srcs = files, **kwargs)

def pt_selective_library(
        name,
        registry = None,
        models = [],
        srcs = [],
        deps = [],
        runtime = "lite",
        exports = [],
        copts = [],
        linkopts = [],
        inputs = {},
        expected = {},
        target = "linux_x86_64",
        options = [],
        **kwargs):
    """The runtime as `lib<name>.so` with its headers, for the `deps` of a C++ target.

    `:<name>_kit` is the whole kit, and `:<name>_kit[models]` its folder of models.

    Args:
      name: the target's name.
      registry: a `pt_op_registry`.
      models: lite models, or `.pt2` and `torch.jit.save` files to convert.
      srcs: your own entry points, in C or C++, with their headers.
      deps: more registries.
      runtime: `"lite"` or `"jit"`.
      exports: `"c"`, `"srcs"`, `"api"` or symbols. The default is the first two.
      copts: compiler flags for your own sources, those of the registries too.
      linkopts: linker flags for `lib<name>.so`.
      inputs: for an entry of `models`, the `.npy` and case files to trace and test it with.
      expected: for an entry of `models`, the `.npy` results of those inputs.
      target: the platform, such as `"android_arm64"`. It may be a `select()`.
      options: more options of `pt build`, such as `"--dispatch=static"`.
      **kwargs: attributes of `prebuilt_cxx_library`, such as `visibility`.
    """
    if not (registry or models or srcs or deps):
        fail("{}: nothing says what this runtime is for. Set `registry` or `models`.".format(name))
    files = {}
    words = ["--name=" + name, "--runtime=" + runtime]
    words += _paths(name, "registry", [registry] if registry else [], files) + _paths(name, "deps", deps, files)
    words += _models(name, models, inputs, expected, files)
    words += ["--src=" + path for path in _paths(name, "srcs", srcs, files)]
    words += _options(name, "exports", "--export", exports) + _options(name, "copts", "--copt", copts)
    words += _options(name, "linkopts", "--linkopt", linkopts) + _strings(name, "options", options)
    soname = "lib{}.so".format(name)
    _pt_build(
        name + "_kit",
        words,
        # Buck wants every output to exist, and a library may be made from lists alone.
        '--target "$PT_TARGET" -o "$OUT" && mkdir -p "$OUT/models"',
        env = {"PT_TARGET": target},
        outs = {"include": ["include"], "library": ["lib/" + soname], "models": ["models"]},
        srcs = files,
        **{key: value for key, value in kwargs.items() if key in ["compatible_with", "target_compatible_with", "visibility"]}
    )
    native.prebuilt_cxx_library(
        name = name,
        header_dirs = [":{}_kit[include]".format(name)],
        preferred_linkage = "shared",
        shared_lib = ":{}_kit[library]".format(name),
        soname = soname,
        **kwargs
    )
