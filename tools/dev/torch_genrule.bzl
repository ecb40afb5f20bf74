"""Runs a script that needs torch, to make the models of the tests and the benchmark."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("//toolchains:python.bzl", "TORCH_TOOLCHAIN", "run_python")

visibility(["//benchmark/...", "//tests/..."])

def _torch_genrule_impl(ctx):
    folder = paths.join(ctx.bin_dir.path, ctx.label.workspace_root, ctx.label.package)
    args = ctx.actions.args()
    for arg in ctx.attr.args:
        expanded = ctx.expand_location(arg, ctx.attr.srcs)
        args.add(ctx.expand_make_variables("args", expanded, {"RULEDIR": folder}))
    folders = [ctx.actions.declare_directory(name) for name in ctx.attr.out_folders]
    run_python(
        ctx,
        toolchain = TORCH_TOOLCHAIN,
        main = ctx.file.main,
        arguments = [args],
        inputs = depset(ctx.files.srcs),
        outputs = ctx.outputs.outs + folders,
        mnemonic = "PtTorchGenrule",
        progress_message = "Exporting %{label} with PyTorch",
    )
    return [OutputGroupInfo(folders = depset(folders))]

torch_genrule = rule(
    implementation = _torch_genrule_impl,
    attrs = {
        "args": attr.string_list(
            doc = "Its arguments, with `$(execpath)` and `$(RULEDIR)` expanded as in a genrule.",
        ),
        "main": attr.label(doc = "The script.", allow_single_file = [".py"], mandatory = True),
        "out_folders": attr.string_list(doc = "Folders that it fills. They are the output group `folders`."),
        "outs": attr.output_list(doc = "The files that it writes.", allow_empty = False),
        "srcs": attr.label_list(doc = "The files that it imports or reads.", allow_files = True),
    },
    doc = "Runs a Python script on the interpreter that has torch.",
    toolchains = [TORCH_TOOLCHAIN],
)
