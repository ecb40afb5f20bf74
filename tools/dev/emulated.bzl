"""A program that a test can start, whichever platform it was built for."""

load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS", "launch_on_target")

visibility("//tests/...")

def _emulated_impl(ctx):
    return [launch_on_target(ctx, [ctx.executable.program], [], [ctx.attr.program])]

emulated = rule(
    implementation = _emulated_impl,
    attrs = {"program": attr.label(cfg = "target", executable = True, mandatory = True)},
    doc = "Runs a program under qemu where the target is not the host, from the runfiles' root.",
    executable = True,
    toolchains = EMULATOR_TOOLCHAINS,
)
