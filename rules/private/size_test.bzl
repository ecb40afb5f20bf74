"""pt_size_test: a size budget."""

load("//rules/private/android:ndk.bzl", "with_probe")
load("//rules/private/support:launcher.bzl", "launch")
load("//rules/private/support:providers.bzl", "PtArchiveInfo", "PtLibraryInfo")

visibility("//rules/...")

def _pt_size_test_impl(ctx):
    if ctx.attr.max_bytes <= 0:
        fail("max_bytes must be above 0, and is {}.".format(ctx.attr.max_bytes))
    target = ctx.split_attr.library["built"]
    if PtArchiveInfo in target:
        libraries, maps = target[PtArchiveInfo].libraries.values(), target[PtArchiveInfo].link_maps.values()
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
            doc = """A `pt_selective_library`, or a `pt_android_archive`: the budget then holds for
each ABI's library, and without an NDK the test is skipped.""",
            cfg = with_probe,
            mandatory = True,
            providers = [[PtLibraryInfo], [PtArchiveInfo]],
        ),
        "max_bytes": attr.int(doc = "The most that the stripped library may weigh.", mandatory = True),
        "_tool": attr.label(cfg = "target", default = "//tools/ptmobile:size_budget", executable = True),
    },
    doc = "Fails if the linked, stripped library is over budget, and prints what is largest in it.",
    test = True,
)
