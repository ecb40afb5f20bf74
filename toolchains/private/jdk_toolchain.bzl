"""The toolchain of //toolchains:jdk_type."""

# Loaded by @pt_jdk.
visibility("public")

def _jdk_toolchain_impl(ctx):
    return platform_common.ToolchainInfo(files = depset(ctx.files.files), javac = ctx.file.javac)

jdk_toolchain = rule(
    implementation = _jdk_toolchain_impl,
    attrs = {
        "files": attr.label(doc = "`javac` and all that it loads.", mandatory = True),
        "javac": attr.label(allow_single_file = True, mandatory = True),
    },
)
