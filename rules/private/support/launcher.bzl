"""Writes the script of a test that runs one command in its runfiles."""

load("@bazel_skylib//lib:shell.bzl", "shell")

visibility(["//rules/...", "//tests/...", "//tools/dev"])

_EMULATOR = Label("//toolchains:emulator_type")

EMULATOR_TOOLCHAINS = [config_common.toolchain_type(_EMULATOR, mandatory = False)]

def launch_on_target(ctx, command, files, targets):
    """As `launch`, but under qemu where the target is not the host. It needs EMULATOR_TOOLCHAINS."""
    emulator = ctx.toolchains[_EMULATOR]
    prefix = [emulator.qemu, "-L", emulator.sysroot] if emulator else []
    return launch(ctx, prefix + command, depset(files, transitive = [emulator.files] if emulator else []), targets)

def launch(ctx, command, files, targets):
    """Makes a test's executable.

    Args:
      ctx: the context of a test rule.
      command: its words. A File stands for its path in the runfiles.
      files: a depset of more files that it needs.
      targets: targets whose runfiles it needs.

    Returns:
      A DefaultInfo.
    """
    words = [shell.quote("./" + word.short_path if type(word) == "File" else word) for word in command]
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, '#!/bin/sh\nexec {} "$@"\n'.format(" ".join(words)), is_executable = True)
    runfiles = ctx.runfiles([word for word in command if type(word) == "File"], transitive_files = files)
    return DefaultInfo(
        executable = script,
        runfiles = runfiles.merge_all([target[DefaultInfo].default_runfiles for target in targets]),
    )
