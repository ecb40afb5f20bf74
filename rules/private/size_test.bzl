"""pt_size_test: a size budget."""

load(":launcher.bzl", "launch")
load(":providers.bzl", "PtLibraryInfo")

visibility("//rules/...")

def _pt_size_test_impl(ctx):
    if ctx.attr.max_bytes <= 0:
        fail("max_bytes must be above 0, and is {}.".format(ctx.attr.max_bytes))
    library = ctx.attr.library[PtLibraryInfo]
    command = [ctx.executable._tool, library.stripped, "--link-map", library.link_map]
    return [launch(ctx, command + ["--max-bytes", str(ctx.attr.max_bytes)], depset(), [ctx.attr._tool])]

pt_size_test = rule(
    implementation = _pt_size_test_impl,
    attrs = {
        "library": attr.label(doc = "A `pt_selective_library`.", mandatory = True, providers = [PtLibraryInfo]),
        "max_bytes": attr.int(doc = "The most that the stripped library may weigh.", mandatory = True),
        "_tool": attr.label(cfg = "target", default = "//tools/ptmobile:size_budget", executable = True),
    },
    doc = "Fails if the linked, stripped library is over budget, and prints what is largest in it.",
    test = True,
)
