"""Toolchains that can be analysed and never run, so that no NDK, sysroot or qemu is fetched."""

load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "tool_path")
load("@rules_cc//cc:defs.bzl", "cc_common")

visibility("private")

def _cc_config_impl(ctx):
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        compiler = "clang",
        features = [feature(name = name, enabled = True) for name in ["pt_compact_link", "supports_pic"]],
        target_cpu = "any",
        target_libc = "any",
        target_system_name = "any",
        tool_paths = [
            tool_path(name = name, path = "absent")
            for name in ["ar", "cpp", "gcc", "ld", "nm", "objdump", "strip"]
        ],
        toolchain_identifier = "analysis",
    )

cc_config = rule(implementation = _cc_config_impl)

def _emulator_impl(ctx):
    qemu = ctx.actions.declare_file("qemu")
    ctx.actions.write(qemu, "")
    return platform_common.ToolchainInfo(files = depset([qemu]), qemu = qemu, sysroot = "sysroot")

emulator = rule(implementation = _emulator_impl)
