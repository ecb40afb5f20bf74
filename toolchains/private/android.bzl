"""A C++ toolchain for Android, over the NDK's clang and sysroot."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":clang.bzl", "LLD_FLAGS", "clang_config", "clang_toolchain")

# Loaded by @pt_android_ndk.
visibility("public")

# Before this, Android's crash reporter cannot unwind through lld's read-only segment.
_FIRST_LEVEL_WITH_ROSEGMENT = 29

# How to pack relocations, by the first API level whose loader reads that form.
_PACKED_RELOCATIONS = {
    23: ["-Wl,--pack-dyn-relocs=android"],
    28: ["-Wl,--pack-dyn-relocs=android+relr", "-Wl,--use-android-relr-tags"],
}

def _level(ctx):
    """The newest of the NDK's API levels that the setting allows. An NDK skips some."""
    oldest = ctx.attr.api_levels[0]
    wanted = ctx.attr._api_level[BuildSettingInfo].value or oldest
    if wanted < oldest:
        fail("The NDK has no libraries for API level {}.\n  Fix: set --{} to {} or more, or leave it out.".format(
            wanted,
            "@rules_pytorch_mobile//toolchains:android_api_level",
            oldest,
        ))
    return max([level for level in ctx.attr.api_levels if level <= wanted])

def _android_config_impl(ctx):
    level = _level(ctx)
    packing = [[]] + [flags for first, flags in _PACKED_RELOCATIONS.items() if first <= level]
    return clang_config(
        ctx,
        triple = "{}{}".format(ctx.attr.triple, level),
        libc = "bionic",
        sysroot = ctx.label.workspace_root + "/sysroot",
        target_flags = ctx.attr.cpu_flags,
        # For Android, clang leaves out the table that lets the linker fold identical functions.
        compile_flags = ["-DANDROID", "-faddrsig", "-funwind-tables", "-fstack-protector-strong"] + LLD_FLAGS,
        cxx_flags = [],
        link_flags = [
            "-static-libstdc++",
            "-Wl,-z,max-page-size=16384",
            "-Wl,-z,common-page-size=16384",
        ] + packing[-1] + (["-Wl,--no-rosegment"] if level < _FIRST_LEVEL_WITH_ROSEGMENT else []),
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

def android_cc_toolchain(name, triple, library_triple, cpu_flags, api_levels):
    """Declares the toolchain for one processor.

    Args:
      name: the toolchain's name.
      triple: clang's name for the target, without an API level.
      library_triple: the name of its folder in the sysroot.
      cpu_flags: the instruction set.
      api_levels: those that the NDK has libraries for, in order.
    """
    folder = "sysroot/usr/lib/" + library_triple
    arch = library_triple.split("-")[0]
    _android_config(
        name = name + "_config",
        api_levels = api_levels,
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
