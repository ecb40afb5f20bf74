"""A C++ toolchain for Android, over the NDK's clang and sysroot."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":clang.bzl", "clang_config", "clang_toolchain")

# Loaded by @pt_android_ndk.
visibility("public")

# Before this, Android's crash reporter cannot unwind through lld's read-only segment.
_FIRST_LEVEL_WITH_ROSEGMENT = 29

def _android_config_impl(ctx):
    level = ctx.attr._api_level[BuildSettingInfo].value
    if level not in ctx.attr.api_levels:
        fail("The NDK has no libraries for API level {}.\n  Fix: set --{} to one of {}.".format(
            level,
            "@rules_pytorch_mobile//toolchains:android_api_level",
            ctx.attr.api_levels,
        ))
    return clang_config(
        ctx,
        triple = "{}{}".format(ctx.attr.triple, level),
        libc = "bionic",
        sysroot = ctx.label.workspace_root + "/sysroot",
        target_flags = ctx.attr.cpu_flags,
        compile_flags = ["-DANDROID", "-funwind-tables", "-fstack-protector-strong"],
        cxx_flags = [],
        link_flags = [
            "-static-libstdc++",
            "-Wl,-z,max-page-size=16384",
        ] + (["-Wl,--no-rosegment"] if level < _FIRST_LEVEL_WITH_ROSEGMENT else []),
    )

_android_config = rule(
    implementation = _android_config_impl,
    attrs = {
        "api_levels": attr.int_list(),
        "cpu_flags": attr.string_list(),
        "triple": attr.string(mandatory = True),
        "_api_level": attr.label(default = "//toolchains:android_api_level"),
    },
)

def android_cc_toolchain(name, triple, library_triple, cpu_flags):
    """Declares the toolchain for one processor.

    Args:
      name: the toolchain's name.
      triple: clang's name for the target, without an API level.
      library_triple: the name of its folder in the sysroot.
      cpu_flags: the instruction set.
    """
    folder = "sysroot/usr/lib/" + library_triple
    arch = library_triple.split("-")[0]
    _android_config(
        name = name + "_config",
        api_levels = sorted([
            int(file.split("/")[-2])
            for file in native.glob([folder + "/*/libc.so"], allow_empty = True)
        ]),
        cpu_flags = cpu_flags,
        triple = triple,
    )
    clang_toolchain(
        name = name,
        config = name + "_config",
        headers = [":headers"],
        libraries = native.glob(
            [
                folder + "/**",
                "lib/clang/*/lib/linux/{}/*".format(arch),
                "lib/clang/*/lib/linux/*-{}-android.*".format(arch),
            ],
            allow_empty = True,
        ),
    )
