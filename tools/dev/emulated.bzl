"""A program that a test can start, whichever platform it was built for."""

load("@rules_cc//cc:defs.bzl", "cc_binary")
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

_emulated_test = rule(
    implementation = _emulated_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "program": attr.label(cfg = "target", executable = True, mandatory = True),
    },
    test = True,
    toolchains = EMULATOR_TOOLCHAINS,
)

def emulated_cc_test(name, srcs, deps, data = [], **kwargs):
    """A `cc_test` that also runs under the ARM configs."""
    program = name + "_program"
    cc_binary(name = program, testonly = True, srcs = srcs, data = data, deps = deps, tags = ["manual"])
    _emulated_test(name = name, data = data, program = program, **kwargs)
