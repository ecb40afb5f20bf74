"""The toolchain of //toolchains:codegen_type and //toolchains:torch_type."""

# Loaded by @pt_python and @pt_torch.
visibility("public")

def _python_toolchain_impl(ctx):
    return platform_common.ToolchainInfo(
        interpreter = ctx.file.interpreter,
        files = depset([ctx.file.interpreter] + ctx.files.files),
    )

python_toolchain = rule(
    implementation = _python_toolchain_impl,
    attrs = {
        "files": attr.label_list(allow_files = True, doc = "All that the interpreter loads."),
        "interpreter": attr.label(allow_single_file = True, mandatory = True),
    },
)
