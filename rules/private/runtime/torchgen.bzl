"""Runs one of PyTorch's generators, once: it gives headers, and a catalog of operators' C++."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility("//rules/...")

def _torchgen_impl(ctx):
    # Bazel takes the files of a folder for headers if the folder's name ends like one.
    include = ctx.actions.declare_directory(ctx.label.name + ".h")
    root = ctx.file._root.dirname
    args = ctx.actions.args()
    args.add(root, format = "--pytorch=%s")
    args.add_all([include], format_each = "--include=%s", expand_directories = False)
    args.add(ctx.outputs.catalog, format = "--catalog=%s")
    args.add_all(ctx.files.operators, format_each = "--operators=%s")
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file.main,
        arguments = [args],
        inputs = depset(ctx.files.tool + ctx.files.operators + ctx.files._torchgen),
        outputs = [include, ctx.outputs.catalog],
        mnemonic = "PtTorchgen",
        progress_message = "Generating PyTorch's {} headers".format(ctx.label.name),
        imports = [root],
    )
    context = cc_common.create_compilation_context(
        headers = depset([include]),
        system_includes = depset([include.path]),
    )
    return [DefaultInfo(files = depset([include])), CcInfo(compilation_context = context)]

torchgen = rule(
    implementation = _torchgen_impl,
    attrs = {
        "catalog": attr.output(mandatory = True),
        "main": attr.label(allow_single_file = True, mandatory = True),
        "operators": attr.label(allow_single_file = True, doc = "The operator catalog, if it reads that."),
        "tool": attr.label(mandatory = True),
        "_root": attr.label(allow_single_file = True, default = "@pt_pytorch//:version.txt"),
        "_torchgen": attr.label(default = "@pt_pytorch//:torchgen"),
    },
    provides = [CcInfo],
    toolchains = [CODEGEN_TOOLCHAIN],
)
