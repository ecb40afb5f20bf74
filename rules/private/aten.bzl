"""Runs torchgen once: PyTorch's generated headers, and the catalog of operators' C++."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility("private")

def _aten_impl(ctx):
    # Bazel takes the files of a folder for headers if the folder's name ends like one.
    include = ctx.actions.declare_directory(ctx.label.name + ".h")
    root = ctx.file._root.dirname
    args = ctx.actions.args()
    args.add(root, format = "--pytorch=%s")
    args.add_all([include], format_each = "--include=%s", expand_directories = False)
    args.add(ctx.outputs.catalog, format = "--catalog=%s")
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file._main,
        arguments = [args],
        inputs = depset(ctx.files._tool + ctx.files._torchgen),
        outputs = [include, ctx.outputs.catalog],
        mnemonic = "PtTorchgen",
        progress_message = "Generating PyTorch's headers",
        imports = [root],
    )
    context = cc_common.create_compilation_context(
        headers = depset([include]),
        system_includes = depset([include.path]),
    )
    return [DefaultInfo(files = depset([include])), CcInfo(compilation_context = context)]

aten = rule(
    implementation = _aten_impl,
    attrs = {
        "catalog": attr.output(mandatory = True),
        "_main": attr.label(allow_single_file = True, default = "//tools/ptmobile:aten/__main__.py"),
        "_root": attr.label(allow_single_file = True, default = "@pt_pytorch//:version.txt"),
        "_tool": attr.label(default = "//tools/ptmobile:aten"),
        "_torchgen": attr.label(default = "@pt_pytorch//:torchgen"),
    },
    provides = [CcInfo],
    toolchains = [CODEGEN_TOOLCHAIN],
)
