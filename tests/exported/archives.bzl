"""Exports the samples with a given PyTorch."""

visibility("private")

def _archives_impl(ctx):
    python = ctx.attr.python[platform_common.ToolchainInfo]
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(
        executable = python.interpreter,
        arguments = ["-BPs", "-Wignore", ctx.file._main.path, folder.path],
        inputs = depset([ctx.file._main] + ctx.files._srcs, transitive = [python.files]),
        outputs = [folder],
        env = {"PYTHONHASHSEED": "0", "PYTHONPATH": ctx.file._main.dirname + ":tools"},
        mnemonic = "PtTestArchives",
    )
    return [DefaultInfo(files = depset([folder]))]

archives = rule(
    implementation = _archives_impl,
    attrs = {
        "python": attr.label(cfg = "exec", mandatory = True, providers = [platform_common.ToolchainInfo]),
        "_main": attr.label(allow_single_file = True, default = ":write_archives.py"),
        "_srcs": attr.label_list(allow_files = True, default = [":samples.py", "//tools/ptconvert"]),
    },
)
