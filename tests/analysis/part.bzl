"""Compiles one file as those of a runtime are. Bazel shows no command for a folder of sources."""

load("//rules/private/runtime:cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "cc_setup")
load("//rules/private/runtime:prelude.bzl", "compile_torch")

visibility("private")

def _part_impl(ctx):
    compile_torch(cc_setup(ctx), ctx.attr._prelude, ctx.label.name, [ctx.file.src], ctx.attr.flag_set)

part = rule(
    implementation = _part_impl,
    attrs = CC_ATTRS | {
        "flag_set": attr.string(),
        "src": attr.label(allow_single_file = True),
        "_prelude": attr.label(default = "//rules/private/runtime:prelude"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS,
)
