"""A C++ toolchain for Linux: the pinned clang over Debian's cross packages."""

load(":clang.bzl", "LLD_FLAGS", "clang_config", "clang_toolchain")

# Loaded by @pt_clang.
visibility("public")

# Each check is a call and not inline code, which is slower to run and much quicker to compile.
_ADDRESS_SANITIZER = ["-fsanitize=address", "-fsanitize-address-outline-instrumentation", "-fno-omit-frame-pointer"]

def _linux_config_impl(ctx):
    triple = ctx.attr.triple
    sysroot = ctx.attr.headers.label.workspace_root
    include = "{}/usr/{}/include".format(sysroot, triple)
    sanitizers = ctx.attr.sanitizers

    # The address sanitizer's runtime holds the other one's too.
    sanitizer_link = ["-fsanitize=address", "-resource-dir={}/lib/clang/19".format(sanitizers.label.workspace_root)] if sanitizers else []
    return clang_config(
        ctx,
        triple = triple,
        libc = "glibc",
        sysroot = sysroot,
        target_flags = ["--no-default-config"] + ctx.attr.cpu_flags,
        # Spelled out, since clang would find these through files that only a link has as inputs.
        compile_flags = ["-nostdlibinc", "-idirafter", include] + LLD_FLAGS + (_ADDRESS_SANITIZER if sanitizers else []),
        cxx_flags = [
            "-stdlib++-isystem{}/c++/12{}".format(include, folder)
            for folder in ["", "/" + triple, "/backward"]
        ],
        link_flags = ["--gcc-install-dir={}/usr/lib/gcc-cross/{}/12".format(sysroot, triple)] + sanitizer_link,
        # rules/private/runtime/cc.bzl says what these mean.
        traits = ["pt_compact_link"] + (["pt_sanitizers"] if sanitizers else []),
    )

_linux_config = rule(
    implementation = _linux_config_impl,
    attrs = {
        "cpu_flags": attr.string_list(),
        "headers": attr.label(mandatory = True),
        "sanitizers": attr.label(doc = "Their runtime, if they are on."),
        "triple": attr.string(mandatory = True),
    },
)

def linux_cc_toolchain(name, triple, sysroot, cpu_flags):
    """Declares the toolchain for one processor.

    Args:
      name: the toolchain's name.
      triple: Debian's name for the target.
      sysroot: the repository with its headers and libraries.
      cpu_flags: the instruction set.
    """
    sanitized, runtime = Label(":sanitized"), "@pt_sanitizers//:runtime"
    _linux_config(
        name = name + "_config",
        cpu_flags = cpu_flags,
        headers = sysroot + "//:headers",
        sanitizers = select({sanitized: runtime, "//conditions:default": None}),
        triple = triple,
    )
    clang_toolchain(
        name = name,
        config = name + "_config",
        headers = [":headers", sysroot + "//:headers"],
        libraries = [sysroot + "//:libraries"] + select({sanitized: [runtime], "//conditions:default": []}),
    )
