"""Compares runtime/parts.toml with the compiled code of some runtimes."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/runtime:cc.bzl", "archive_of", "libraries_of")
load("//toolchains:python.bzl", "python_test")

visibility("//tests/...")

def _archives_impl(ctx):
    libraries = [library for runtime in ctx.attr.runtimes for library in libraries_of(runtime[CcInfo].linking_context)]
    archives = [archive_of(library) for library in libraries if archive_of(library)]
    return [DefaultInfo(files = depset([file for file in archives if file.basename.endswith(("_core.lo", "_runtime.lo"))]))]

_archives = rule(implementation = _archives_impl, attrs = {"runtimes": attr.label_list(providers = [CcInfo])})

def parts_test(name, runtimes, tags = []):
    """Checks each of our files that one of `runtimes`, a list of `pt_selective_library`, holds."""
    _archives(name = name + "_archives", testonly = True, runtimes = runtimes, tags = ["manual"])
    python_test(
        name = name,
        size = "small",
        srcs = ["//tools/ptmobile:steps"],
        args = ["$(rootpaths :{}_archives)".format(name)],
        data = [name + "_archives", "//runtime:parts"],
        main = "//tests/parts:parts_test.py",
        tags = tags,
    )
