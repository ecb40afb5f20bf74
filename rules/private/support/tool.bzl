"""Runs one step of the Python tools as an action."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility("//rules/...")

TOOL_ATTRS = {
    "_tool": attr.label(default = "//tools/ptmobile:steps"),
    "_tool_main": attr.label(allow_single_file = True, default = "//tools/ptmobile:steps/__main__.py"),
}

SETTING_ATTRS = {
    "_dispatch": attr.label(default = "//rules:dispatch"),
    "_qnnpack": attr.label(default = "//rules:qnnpack"),
    "_xnnpack": attr.label(default = "//rules:xnnpack"),
}

def step_args(ctx):
    """Args that move to a file when they grow long."""
    return ctx.actions.args().use_param_file("@%s").set_param_file_format("multiline")

def add_settings(ctx, args):
    """Passes the build settings of a rule that has SETTING_ATTRS."""
    args.add(ctx.attr._dispatch[BuildSettingInfo].value, format = "--dispatch=%s")
    args.add_all([] if ctx.attr._xnnpack[BuildSettingInfo].value else ["--no-xnnpack"])
    args.add_all([] if ctx.attr._qnnpack[BuildSettingInfo].value else ["--no-qnnpack"])

def display_name(file):
    """What messages call a file: no configuration is in it."""
    return file.short_path.removeprefix("../")

def label_name(label):
    """What messages call a target."""
    return str(label).lstrip("@") if not label.workspace_name else str(label)

def run_step(ctx, step, args, inputs, outputs, message):
    """Declares an action for a rule that has TOOL_ATTRS and CODEGEN_TOOLCHAIN.

    Args:
      ctx: the rule's context.
      step: a command of tools/ptmobile/steps.
      args: its Args.
      inputs: a depset of the files that it reads.
      outputs: a list of the files that it writes.
      message: the progress message.
    """
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file._tool_main,
        arguments = [step, args],
        inputs = depset(transitive = [inputs, ctx.attr._tool[DefaultInfo].files]),
        outputs = outputs,
        mnemonic = "Pt" + step.capitalize(),
        progress_message = message,
    )
