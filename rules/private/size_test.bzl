"""pt_size_test: a size budget."""

load("//rules/private/support:launcher.bzl", "launch")
load("//rules/private/support:probe.bzl", "with_probe")
load("//rules/private/support:providers.bzl", "PtArchiveInfo", "PtFrameworkInfo", "PtLibraryInfo")

visibility("//rules/...")

def _pt_size_test_impl(ctx):
    if ctx.attr.max_bytes <= 0:
        fail("max_bytes must be above 0, and is {}.".format(ctx.attr.max_bytes))
    target = ctx.split_attr.library["built"]
    if PtLibraryInfo not in target:
        info = target[PtArchiveInfo if PtArchiveInfo in target else PtFrameworkInfo]
        libraries, maps = info.libraries.values(), info.link_maps.values()
    else:
        libraries, maps = [target[PtLibraryInfo].stripped], [target[PtLibraryInfo].link_map]
    command = [ctx.executable._tool] + libraries + ["--link-map"] + maps

    # An archive that has no libraries says why when it is built.
    files = depset() if libraries else target[DefaultInfo].files
    return [launch(ctx, command + ["--max-bytes", str(ctx.attr.max_bytes)], files, [ctx.attr._tool])]

pt_size_test = rule(
    implementation = _pt_size_test_impl,
    attrs = {
        "library": attr.label(
            doc = """A `pt_selective_library`, a `pt_android_archive` or a `pt_apple_framework`. For the
last two, the budget holds for each library inside, and without the NDK or the SDK the test is skipped.""",
            cfg = with_probe,
            mandatory = True,
            providers = [[PtLibraryInfo], [PtArchiveInfo], [PtFrameworkInfo]],
        ),
        "max_bytes": attr.int(doc = "The most that the stripped library may weigh.", mandatory = True),
        "_tool": attr.label(cfg = "target", default = "//tools/ptmobile:size_budget", executable = True),
    },
    doc = "Fails if the linked, stripped library is over budget, and prints what is largest in it.",
    test = True,
)
