"""Compiles Java with the pinned JDK, so that a build needs no other and none of rules_java."""

load("//rules/private/support:tool.bzl", "step_args")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility(["//benchmark/...", "//runtime/...", "//tests/..."])

_JDK_TOOLCHAIN = Label("//toolchains:jdk_type")

def _jar_impl(ctx):
    jdk = ctx.toolchains[_JDK_TOOLCHAIN]
    jar = ctx.actions.declare_file(ctx.label.name + ".jar")
    args = step_args(ctx).add("--javac", jdk.javac).add("--out", jar)
    args.add_all("--sources", ctx.files.srcs).add_all("--class-path", ctx.files.deps)
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file._tool_main,
        arguments = [args],
        inputs = depset(ctx.files.srcs + ctx.files.deps + ctx.files._tool, transitive = [jdk.files]),
        outputs = [jar],
        mnemonic = "PtJavac",
        progress_message = "Compiling %{output}",
    )
    return [DefaultInfo(files = depset([jar]))]

jar = rule(
    implementation = _jar_impl,
    attrs = {
        "deps": attr.label_list(allow_files = [".jar"], doc = "Compiled against, and left out of the jar."),
        "srcs": attr.label_list(allow_files = [".java"]),
        "_tool": attr.label(default = "//tools/ptandroid"),
        "_tool_main": attr.label(allow_single_file = True, default = "//tools/ptandroid:jar.py"),
    },
    toolchains = [CODEGEN_TOOLCHAIN, _JDK_TOOLCHAIN],
)
