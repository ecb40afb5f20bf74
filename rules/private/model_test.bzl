"""pt_model_test: runs a model on the very runtime that ships."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary", "cc_common")
load("//rules/private/android:device.bzl", "DEVICE_ATTRS", "TARGET_ABI", "launch_anywhere", "test_environment")
load("//rules/private/runtime:cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "archive_of", "cc_setup", "libraries_of")
load("//rules/private/support:cases.bzl", "CASE_ATTRS", "cases_of")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:launcher.bzl", "EMULATOR_TOOLCHAINS")
load("//rules/private/support:providers.bzl", "PtArchiveInfo", "PtLibraryInfo")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility(["//rules/...", "//tests/android/..."])

def _shipped(ctx, library):
    """The stripped library, and the user's shared libraries that it loads."""
    own = cc_common.create_library_to_link(dynamic_library = library[PtLibraryInfo].stripped, **cc_setup(ctx).common)
    loaded = [item for item in libraries_of(library[CcInfo].linking_context) if not archive_of(item)]
    linker_input = cc_common.create_linker_input(owner = ctx.label, libraries = depset([own] + loaded))
    return CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])))

def _linkable_impl(ctx):
    library = ctx.attr.library
    unlinked = []
    if PtArchiveInfo in library:
        cc_info = library[PtArchiveInfo].cc_info
        unlinked = [file for abi, file in library[PtArchiveInfo].libraries.items() if abi == ctx.attr.abi]
    elif PtLibraryInfo not in library:
        cc_info = library[CcInfo]
    elif library[PtLibraryInfo].exports_api:
        cc_info = _shipped(ctx, library)
    else:
        cc_info, unlinked = library[CcInfo], [library[PtLibraryInfo].stripped]
    return [DefaultInfo(files = depset(unlinked), runfiles = library[DefaultInfo].default_runfiles), cc_info]

_linkable = rule(
    doc = """The runtime of a library or of an archive, for a program to link.

That is the shared library where it exports the API, and else the archives that it is made of. The
output is a shared library that the program cannot link for that reason.""",
    implementation = _linkable_impl,
    attrs = CC_ATTRS | {
        "abi": attr.string(),
        "library": attr.label(mandatory = True, providers = [[CcInfo], [PtArchiveInfo]]),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS,
)

def _model_test_impl(ctx):
    cases = cases_of(ctx, ctx.attr.model, ctx.files.expected, ctx.files.data)
    command = [ctx.executable.runner, "--model", ctx.file.model, "--cases", cases]
    command += [word for file in ctx.files.unlinked for word in ["--open", file]]
    launcher = launch_anywhere(ctx, command + ctx.attr.options, ctx.files.data, ctx.attr.runner, env = ctx.attr.env)
    return [launcher] + test_environment(ctx, ctx.attr.env)

model_test = rule(
    implementation = _model_test_impl,
    attrs = CASE_ATTRS | DEVICE_ATTRS | {
        "data": attr.label_list(allow_files = True),
        "env": attr.string_dict(),
        "expected": attr.label_list(allow_files = [".npy"]),
        "model": attr.label(allow_single_file = True, mandatory = True),
        "options": attr.string_list(),
        "runner": attr.label(cfg = "target", executable = True, mandatory = True),
        "unlinked": attr.label(mandatory = True),
    },
    test = True,
    toolchains = EMULATOR_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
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
        max_error = None,
        **kwargs):
    """Runs a model on a runtime, and compares its results with the expected ones.

    It loads the stripped `lib<name>.so`, [if that exports the API](testing.md#what-a-test-runs).
    For `linux_arm64` and `linux_armv7` it runs under qemu. For Android it runs
    [on the attached device](android.md#on-a-device).

    Args:
      name: the target's name.
      library: a `pt_selective_library`, or a `pt_android_archive`, whose selection and custom
        operators are then compiled for the platform of the test. For Linux that needs no NDK.
      model: a lite interpreter model, or a `torch.jit.save` file for a JIT runtime.
      inputs: JSON case files, the `.npy` files that they refer to, and other `.npy` files, which
        are the arguments of one `forward` call. The default is the cases that `model` carries, or
        else the bundled inputs of every method.
      expected: `.npy` files, the results of that `forward` call, or one for each bundled input.
      rtol: the error [allowed](testing.md#comparison), as a fraction of an element's size. The
        default is 0.001, or more for 16-bit results.
      atol: the error allowed on top of that. The default is 0.000001, plus one step for a quantized
        result.
      threads: the thread counts to run on. The default is 1 and 4.
      expect_error: texts. If there are any, the test passes only on an error that has them all.
      max_error: in place of `rtol` and `atol`, the most that the norm of an output's error may be,
        as a fraction of the expected output's norm. It suits a quantized model and float results.
      **kwargs: the common attributes of tests.
    """
    if max_error != None and (rtol != None or atol != None):
        fail("{}: `max_error` takes the place of `rtol` and `atol`. Remove one or the other.".format(name))
    tolerances = {"--atol": atol, "--max-error": max_error, "--rtol": rtol}
    options = [word for flag, value in tolerances.items() if value != None for word in [flag, str(value)]]
    options += [word for count in threads for word in ["--threads", str(count)]]
    options += [word for text in _as_list(expect_error) for word in ["--expect-error", text]]
    helper = helper_attrs(kwargs, testonly = True)
    _linkable(name = name + "_runner_library", abi = TARGET_ABI, library = library, **helper)
    cc_binary(
        name = name + "_runner",
        deps = [Label("//runtime/testing:model_test_main"), name + "_runner_library"],
        **helper
    )
    model_test(
        name = name,
        abi = TARGET_ABI,
        expected = _as_list(expected),
        inputs = _as_list(inputs),
        model = model,
        options = options,
        runner = name + "_runner",
        unlinked = name + "_runner_library",
        **kwargs
    )
