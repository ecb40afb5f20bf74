"""Tells rules and `select` what kind of machine runs a build's actions. Nothing downloads."""

visibility(["//rules/...", "//tests/...", "//toolchains/..."])

HOST_TOOLCHAIN = Label(":host_type")

host_marker = rule(
    doc = "A toolchain with no files, registered for the same machines as the real ones.",
    implementation = lambda ctx: [platform_common.ToolchainInfo(os = ctx.attr.os)],
    attrs = {"os": attr.string(mandatory = True, values = ["linux", "macos", "other"])},
)

def _host_probe_impl(ctx):
    host = ctx.toolchains[HOST_TOOLCHAIN]
    return [config_common.FeatureFlagInfo(value = host.os if host else "none")]

host_probe = rule(
    doc = 'A flag for a `config_setting`: the `os` of that toolchain, or "none" if none resolves.',
    implementation = _host_probe_impl,
    toolchains = [config_common.toolchain_type(HOST_TOOLCHAIN, mandatory = False)],
)
