"""Rules that use the toolchains as the real rules do."""

load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS", "launch_on_target")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility("private")

def _python_action_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".txt")
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file.main,
        arguments = [ctx.actions.args().add(output)],
        inputs = depset(ctx.files.srcs),
        outputs = [output],
        mnemonic = "PythonProbe",
        progress_message = "Probing the interpreter for %{label}",
    )
    return DefaultInfo(files = depset([output]))

python_action = rule(
    implementation = _python_action_impl,
    attrs = {
        "main": attr.label(allow_single_file = True),
        "srcs": attr.label_list(allow_files = True),
    },
    doc = "Runs a script in an action, with the file to write as its argument.",
    toolchains = [CODEGEN_TOOLCHAIN],
)

def _program_test_impl(ctx):
    return launch_on_target(ctx, [ctx.executable.program], [], [ctx.attr.program])

program_test = rule(
    implementation = _program_test_impl,
    attrs = {"program": attr.label(cfg = "target", executable = True)},
    doc = "Runs a program, under the emulator if the target has one.",
    test = True,
    toolchains = EMULATOR_TOOLCHAINS,
)
