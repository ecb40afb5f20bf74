"""pt_model_benchmark: times a model on its runtime, and shows where the time goes."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary")
load("//rules/private/android:device.bzl", "DEVICE_ATTRS", "TARGET_ABI", "launch_anywhere")
load("//rules/private/support:cases.bzl", "CASE_ATTRS", "cases_of")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS")
load("//rules/private/support:providers.bzl", "PtArchiveInfo")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility(["//rules/...", "//tests/android/..."])

def _archives_impl(ctx):
    library = ctx.attr.library
    cc_info = library[PtArchiveInfo].cc_info if PtArchiveInfo in library else library[CcInfo]
    return [DefaultInfo(runfiles = library[DefaultInfo].default_runfiles), cc_info]

_archives = rule(
    doc = "A runtime as static archives. Its shared library hides the hooks that a profiler sets.",
    implementation = _archives_impl,
    attrs = {"library": attr.label(mandatory = True, providers = [[CcInfo], [PtArchiveInfo]])},
)

def _benchmark_impl(ctx):
    command = [ctx.executable.profiler, "--model", ctx.file.model, "--cases", cases_of(ctx, ctx.attr.model)]
    return [launch_anywhere(ctx, command, [], ctx.attr.profiler, output_flags = ["--json", "--trace"])]

model_benchmark = rule(
    implementation = _benchmark_impl,
    attrs = CASE_ATTRS | DEVICE_ATTRS | {
        "model": attr.label(allow_single_file = True, mandatory = True),
        "profiler": attr.label(cfg = "target", executable = True, mandatory = True),
    },
    executable = True,
    toolchains = EMULATOR_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
)

def pt_model_benchmark(name, library, model, inputs = [], **kwargs):
    """Under `bazel run`, prints a model's load time, latency, peak memory and time by operator.

    It says which operators ran on a fast path, and why the others did not.
    [Profiling a model](profiling.md) explains the output, and the options that write it as JSON and
    as a trace. The library that you ship does not change. For Android it runs
    [on the attached device](android.md#on-a-device).

    Args:
      name: the target's name.
      library: a `pt_selective_library`, or a `pt_android_archive`, whose selection is then compiled
        for the platform of the benchmark.
      model: a lite interpreter model.
      inputs: JSON case files, the `.npy` files that they refer to, and other `.npy` files, which
        are the arguments of one `forward` call. The default is the cases that `model` carries, or
        else the bundled inputs of every method.
      **kwargs: common attributes, such as `args`.
    """
    helper = helper_attrs(kwargs)
    _archives(name = name + "_profiler_library", library = library, **helper)
    cc_binary(
        name = name + "_profiler",
        deps = [Label("//runtime/testing:profiler_main"), name + "_profiler_library"],
        **helper
    )
    model_benchmark(
        name = name,
        abi = TARGET_ABI,
        inputs = [inputs] if type(inputs) in ["string", "Label"] else inputs,
        model = model,
        profiler = name + "_profiler",
        **kwargs
    )
