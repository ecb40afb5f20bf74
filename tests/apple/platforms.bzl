"""Builds a target for another platform, with the stand-ins for Apple's SDKs."""

load("//rules/private/support:providers.bzl", "PtFrameworkInfo", "PtLibraryInfo")

visibility("private")

_PLATFORMS = "//command_line_option:platforms"
_SDKS = "//toolchains:apple_sdks"

def _switch_impl(settings, attr):
    return {
        _PLATFORMS: ["//toolchains:" + attr.platform] if attr.platform else settings[_PLATFORMS],
        # Left alone for Linux, whose build then shares all that --config=linux_arm64 has built.
        _SDKS: settings[_SDKS] if attr.platform.startswith("linux") else Label("@pt_test_apple_sdks//:sdks"),
    }

_switch = transition(implementation = _switch_impl, inputs = [_PLATFORMS, _SDKS], outputs = [_PLATFORMS, _SDKS])

def _built_for_impl(ctx):
    target = ctx.attr.target[0]
    files = {file.basename: file for file in target[DefaultInfo].files.to_list()}
    if PtLibraryInfo in target:
        info = target[PtLibraryInfo]
        files = {"link.map": info.link_map, "selection.yaml": info.selection, "stripped": info.stripped, "unstripped": info.unstripped}
    for group in ctx.attr.groups:
        files |= {file.basename: file for file in target[OutputGroupInfo][group].to_list()}
    if PtFrameworkInfo in target:
        files |= {file.basename: file for file in target[PtFrameworkInfo].link_maps.values()}
    links = {"{}/{}".format(ctx.label.name, name): file for name, file in files.items()}
    return [DefaultInfo(files = depset(files.values()), runfiles = ctx.runfiles(symlinks = links))] + (
        [target[PtFrameworkInfo]] if PtFrameworkInfo in target else []
    )

built_for = rule(
    doc = "The outputs of `target`. A test that has this in its `data` finds them in the folder `<name>`.",
    implementation = _built_for_impl,
    attrs = {
        "groups": attr.string_list(doc = "Output groups to add."),
        "platform": attr.string(doc = "A name in //toolchains. A framework needs none."),
        "target": attr.label(cfg = _switch, mandatory = True),
    },
)
