"""Compiles one file as PyTorch's own are."""

load("//rules/private/runtime:cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "cc_setup")
load("//rules/private/runtime:prelude.bzl", "compile_torch")

visibility("private")

def _torch_object_impl(ctx):
    outputs = compile_torch(cc_setup(ctx), ctx.attr._prelude, ctx.label.name, [ctx.file.src], "size")
    return [DefaultInfo(files = depset(outputs.pic_objects or outputs.objects))]

torch_object = rule(
    implementation = _torch_object_impl,
    attrs = CC_ATTRS | {
        "src": attr.label(allow_single_file = [".cc"], mandatory = True),
        "_prelude": attr.label(default = "//rules/private/runtime:prelude"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS,
)
