"""pt_export: a lite model, and cases for it, from a function in Python."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@pt_requirements//:packages.bzl", "PACKAGES")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:providers.bzl", "PtExportedInfo")
load("//toolchains:python.bzl", "TORCH_TOOLCHAIN", "run_python")
load(":mobile_model.bzl", "pt_mobile_model")

visibility("//rules/...")

_UNDECLARED = """\
Bazel downloads only what MODULE.bazel declares, and {lock} is not there.
  Fix: add these lines to it.
    pt = use_extension("@rules_pytorch_mobile//rules:extensions.bzl", "pt")
    pt.requirements(lock = "{lock}")
  With a WORKSPACE file, call pt_repositories(requirements = ["@{lock}"])."""

def _exported_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    args = ctx.actions.args()
    args.add(ctx.file.src, format = "--src=%s")
    args.add(ctx.attr.entry, format = "--entry=%s")
    args.add(folder.path, format = "--out=%s")
    args.add_all([ctx.expand_location(arg, ctx.attr.data) for arg in ctx.attr.entry_args], format_each = "--arg=%s")
    args.add_all(["--keep-mode"] if ctx.attr.keep_mode else [])

    # The file's neighbours can be imported by their names, and any file by its path in its repository.
    sources = [ctx.file.src] + ctx.files.srcs
    imports = [ctx.file.src.dirname or "."]
    imports += [paths.join(ctx.attr.packages.label.workspace_root, "site")] if ctx.attr.packages else []
    imports += [paths.join(file.root.path, file.owner.workspace_root) or "." for file in sources]
    run_python(
        ctx,
        toolchain = TORCH_TOOLCHAIN,
        main = ctx.file._main,
        arguments = [args],
        inputs = depset(sources + ctx.files.data + ctx.files.packages + ctx.files._errors),
        outputs = [folder],
        mnemonic = "PtExport",
        progress_message = "Exporting %{label} with PyTorch",
        imports = imports,
    )
    return [DefaultInfo(files = depset([folder])), PtExportedInfo(src = ctx.file.src)]

_exported = rule(
    implementation = _exported_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "entry": attr.string(mandatory = True),
        "entry_args": attr.string_list(),
        "keep_mode": attr.bool(),
        "packages": attr.label(),
        "src": attr.label(allow_single_file = [".py"], mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "_errors": attr.label(default = "//tools/ptmobile:errors"),
        "_main": attr.label(allow_single_file = True, default = "//tools/ptconvert:exported/entry.py"),
    },
    toolchains = [TORCH_TOOLCHAIN],
)

def _packages_of(requirements):
    lock = str(native.package_relative_label(requirements))
    if lock not in PACKAGES:
        fail(_UNDECLARED.format(lock = lock.lstrip("@") if "@//" in lock else lock))
    return PACKAGES[lock]

def pt_export(name, src, entry, srcs = [], data = [], args = [], requirements = None, optimize = True, **kwargs):
    """Exports the `nn.Module` that a Python function returns, and gives `<name>.ptl`.

    The model carries eager PyTorch's results for the function's example inputs, so tests and traces
    of it need no `inputs`. [Exporting a model](exporting.md) has examples.

    Args:
      name: the target's name.
      src: a Python file.
      entry: a function in it. It returns `(module, args)`, `(module, args, dynamic_shapes)`, or a
        dict of those by method name.
      srcs: the other Python files that it imports.
      data: the files that it reads, such as weights. It runs in the workspace's root.
      args: strings to call the function with. `$(execpath LABEL)` gives the path of a file in `data`.
      requirements: a requirements file with hashes, for the packages that it imports. MODULE.bazel
        must [name it too](exporting.md#your-own-packages).
      optimize: whether to put the module in eval mode, freeze it and prepack it. With `False` it
        keeps its mode, and its parameters can be trained.
      **kwargs: the other attributes of `pt_mobile_model`, such as `quantize`.
    """
    _exported(
        name = name + "_exported",
        src = src,
        srcs = srcs,
        data = data,
        entry = entry,
        entry_args = args,
        keep_mode = not optimize,
        packages = _packages_of(requirements) if requirements else None,
        **helper_attrs(kwargs)
    )
    pt_mobile_model(name = name, src = name + "_exported", optimize = optimize, **kwargs)
