"""Tells the stand-in for adb how to run the target's programs."""

load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS")

visibility("private")

def _emulator_impl(ctx):
    found = ctx.toolchains[Label("//toolchains:emulator_type")]
    file = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(file, json.encode([found.qemu.short_path, found.sysroot] if found else []))
    return [DefaultInfo(files = depset([file]), runfiles = ctx.runfiles([file], transitive_files = found.files if found else None))]

emulator = rule(
    doc = "A JSON list of qemu and its sysroot, which is empty for the host.",
    implementation = _emulator_impl,
    toolchains = EMULATOR_TOOLCHAINS,
)
