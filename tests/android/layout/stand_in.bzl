"""Stands for a runtime where there is no NDK: one function, linked by the pinned clang for Android."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/support:providers.bzl", "PtLibraryInfo")

visibility("private")

def _stand_in_impl(ctx):
    level = ctx.attr._api_level[BuildSettingInfo].value
    target = "{}{}".format(ctx.attr.triple, level)
    files = {kind: ctx.actions.declare_file(ctx.label.name + "." + kind) for kind in ["c", "html", "map", "so", "yaml"]}
    ctx.actions.write(files["c"], 'const char* Java_target(void) {{ return "{}"; }}\n'.format(target))
    for kind in ["html", "yaml"]:
        ctx.actions.write(files[kind], target)
    tools = {file.basename: file for file in ctx.files._tools}
    args = ctx.actions.args().add(target, format = "--target=%s").add(tools["ld.lld"], format = "--ld-path=%s")
    args.add_all(["-fPIC", "-nostdlib", "-shared", files["c"], "-o", files["so"]]).add(files["map"], format = "-Wl,-Map=%s")
    ctx.actions.run(
        executable = tools["clang"],
        arguments = [args],
        inputs = ctx.files._tools + [files["c"]],
        outputs = [files["so"], files["map"]],
        mnemonic = "StandIn",
    )
    return [
        CcInfo(),
        OutputGroupInfo(report = [files["html"]], selection = [files["yaml"]], symbols = [files["so"]]),
        PtLibraryInfo(link_map = files["map"], stripped = files["so"]),
    ]

stand_in = rule(
    implementation = _stand_in_impl,
    attrs = {
        "triple": attr.string(mandatory = True),
        "_api_level": attr.label(default = "//toolchains:android_api_level"),
        "_tools": attr.label(default = "@pt_clang//:x86_64_linker"),
    },
)
