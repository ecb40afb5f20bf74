"""pt_model_test: runs a model on the very runtime that ships."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary")
load("//rules/private/support:cases.bzl", "case_arguments")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS", "launch_on_target")
load("//rules/private/support:providers.bzl", "PtArchiveInfo")

visibility("//rules/...")

def _linkable_impl(ctx):
    library = ctx.attr.library
    return [
        DefaultInfo(runfiles = library[DefaultInfo].default_runfiles),
        library[PtArchiveInfo].cc_info if PtArchiveInfo in library else library[CcInfo],
    ]

_linkable = rule(
    doc = "The runtime of a library or of an archive, for a program to link.",
    implementation = _linkable_impl,
    attrs = {"library": attr.label(mandatory = True, providers = [[CcInfo], [PtArchiveInfo]])},
)

def _model_test_impl(ctx):
    command = [ctx.executable.runner, "--model", ctx.file.model]
    command += [word for file in case_arguments(ctx.files.inputs) for word in ["--input", file]]
    command += [word for file in ctx.files.expected for word in ["--expected", file]]
    return [
        launch_on_target(ctx, command + ctx.attr.options, ctx.files.inputs + ctx.files.data, [ctx.attr.runner]),
        RunEnvironmentInfo(environment = ctx.attr.env),
    ]

_model_test = rule(
    implementation = _model_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "env": attr.string_dict(),
        "expected": attr.label_list(allow_files = [".npy"]),
        "inputs": attr.label_list(allow_files = [".json", ".npy"]),
        "model": attr.label(allow_single_file = True, mandatory = True),
        "options": attr.string_list(),
        "runner": attr.label(cfg = "target", executable = True, mandatory = True),
    },
    test = True,
    toolchains = EMULATOR_TOOLCHAINS,
)

def _as_list(value):
    return [value] if type(value) in ["string", "Label"] else value

def pt_model_test(
        name,
        library,
        model,
        inputs = [],
        expected = [],
        rtol = None,
        atol = None,
        threads = [],
        expect_error = [],
        **kwargs):
    """Runs a model on a runtime, and compares its results with the expected ones.

    For `linux_arm64` and `linux_armv7` it runs under qemu. For Android it is skipped.

    Args:
      name: the target's name.
      library: a `pt_selective_library`, or a `pt_android_archive`, whose selection and custom
        operators are then compiled for the platform of the test. That needs no NDK.
      model: a lite interpreter model, or a `torch.jit.save` file for a JIT runtime.
      inputs: JSON case files with the `.npy` files that they refer to, or `.npy` files that are the
        arguments of one `forward` call. The default is the bundled inputs of every method.
      expected: `.npy` files, the results of that `forward` call.
      rtol: the error allowed, as a fraction of the largest expected value. The default is 0.001.
      atol: the error allowed on top of that. The default is 0.000001.
      threads: the thread counts to run on. The default is 1 and 4.
      expect_error: texts. If there are any, the test passes only on an error that has them all.
      **kwargs: the common attributes of tests.
    """
    options = [word for flag, value in [("--rtol", rtol), ("--atol", atol)] if value != None for word in [flag, str(value)]]
    options += [word for count in threads for word in ["--threads", str(count)]]
    options += [word for text in _as_list(expect_error) for word in ["--expect-error", text]]
    kwargs["target_compatible_with"] = kwargs.get("target_compatible_with", []) + select({
        Label("@platforms//os:android"): [Label("@platforms//:incompatible")],
        "//conditions:default": [],
    })
    helper = helper_attrs(kwargs, testonly = True)
    _linkable(name = name + "_runner_library", library = library, **helper)
    cc_binary(
        name = name + "_runner",
        deps = [Label("//runtime/testing:model_test_main"), name + "_runner_library"],
        **helper
    )
    _model_test(
        name = name,
        expected = _as_list(expected),
        inputs = _as_list(inputs),
        model = model,
        options = options,
        runner = name + "_runner",
        **kwargs
    )
