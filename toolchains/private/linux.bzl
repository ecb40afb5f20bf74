"""A C++ toolchain for Linux: the pinned clang over Debian's cross packages."""

load(":clang.bzl", "clang_config", "clang_toolchain")

# Loaded by @pt_clang.
visibility("public")

def _linux_config_impl(ctx):
    triple = ctx.attr.triple
    sysroot = ctx.attr.headers.label.workspace_root
    include = "{}/usr/{}/include".format(sysroot, triple)
    return clang_config(
        ctx,
        triple = triple,
        libc = "glibc",
        sysroot = sysroot,
        target_flags = ["--no-default-config"] + ctx.attr.cpu_flags,
        # Spelled out, since clang would find these through files that only a link has as inputs.
        compile_flags = ["-nostdlibinc", "-idirafter", include],
        cxx_flags = [
            "-stdlib++-isystem{}/c++/12{}".format(include, folder)
            for folder in ["", "/" + triple, "/backward"]
        ],
        link_flags = ["--gcc-install-dir={}/usr/lib/gcc-cross/{}/12".format(sysroot, triple)],
    )

_linux_config = rule(
    implementation = _linux_config_impl,
    attrs = {
        "cpu_flags": attr.string_list(),
        "headers": attr.label(mandatory = True),
        "triple": attr.string(mandatory = True),
    },
)

def linux_cc_toolchain(name, triple, sysroot, cpu_flags = []):
    """Declares the toolchain for one processor.

    Args:
      name: the toolchain's name.
      triple: Debian's name for the target.
      sysroot: the repository with its headers and libraries.
      cpu_flags: the instruction set.
    """
    _linux_config(
        name = name + "_config",
        cpu_flags = cpu_flags,
        headers = sysroot + "//:headers",
        triple = triple,
    )
    clang_toolchain(
        name = name,
        config = name + "_config",
        headers = [":headers", sysroot + "//:headers"],
        libraries = [sysroot + "//:libraries"],
    )
