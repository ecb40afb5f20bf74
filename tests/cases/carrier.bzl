"""A model that carries its cases, made of two files."""

load("//rules/private/support:providers.bzl", "PtCasesInfo")

visibility("private")

def _carrier_impl(ctx):
    return [DefaultInfo(files = depset([ctx.file.model])), PtCasesInfo(cases = ctx.file.cases)]

carrier = rule(
    implementation = _carrier_impl,
    attrs = {
        "cases": attr.label(allow_single_file = True),
        "model": attr.label(allow_single_file = True),
    },
)
