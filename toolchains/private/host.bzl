"""Tells a `select` whether any execution platform can run the pinned tools. Nothing downloads."""

visibility("private")

_HOST_TYPE = Label(":host_type")

host_marker = rule(
    doc = "An empty toolchain, registered for the same machines as the real ones.",
    implementation = lambda _: [platform_common.ToolchainInfo()],
)

host_probe = rule(
    doc = 'A flag for a `config_setting`: "found" if that toolchain resolves.',
    implementation = lambda ctx: [config_common.FeatureFlagInfo(value = "found" if ctx.toolchains[_HOST_TYPE] else "")],
    toolchains = [config_common.toolchain_type(_HOST_TYPE, mandatory = False)],
)
