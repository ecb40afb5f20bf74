"""The toolchain of //toolchains:emulator_type."""

# Loaded by @pt_qemu.
visibility("public")

def _emulator_toolchain_impl(ctx):
    loader = [file for file in ctx.files.runtime if file.basename.startswith("ld-linux")][0]
    return platform_common.ToolchainInfo(
        qemu = ctx.file.qemu,
        # For qemu's -L: from the main repository's runfiles, and from the execution root.
        sysroot = loader.short_path.rsplit("/", 2)[0],
        sysroot_exec_path = loader.path.rsplit("/", 2)[0],
        files = depset([ctx.file.qemu] + ctx.files.runtime),
    )

emulator_toolchain = rule(
    implementation = _emulator_toolchain_impl,
    attrs = {
        "qemu": attr.label(allow_single_file = True, mandatory = True),
        "runtime": attr.label(doc = "The target's loader and shared libraries.", mandatory = True),
    },
)
