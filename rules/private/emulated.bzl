"""A program that a test can start, whichever platform it was built for."""

load(":launcher.bzl", "launch")

visibility(["//app/...", "//tests/..."])

_EMULATOR = Label("//toolchains:emulator_type")

def _emulated_impl(ctx):
    emulator = ctx.toolchains[_EMULATOR]
    command = [emulator.qemu, "-L", emulator.sysroot] if emulator else []
    return [launch(ctx, command + [ctx.executable.program], emulator.files if emulator else depset(), [ctx.attr.program])]

emulated = rule(
    implementation = _emulated_impl,
    attrs = {"program": attr.label(cfg = "target", executable = True, mandatory = True)},
    doc = "Runs a program under qemu where the target is not the host, from the runfiles' root.",
    executable = True,
    toolchains = [config_common.toolchain_type(_EMULATOR, mandatory = False)],
)
