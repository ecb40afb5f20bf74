"""pt_android_archive: an .aar with PyTorch's Java API over a runtime for each ABI."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/runtime:notices.bzl", "named_notices", "notices_folder")
load("//rules/private/support:probe.bzl", "refuse")
load("//rules/private/support:providers.bzl", "PtArchiveInfo", "PtLibraryInfo")
load("//rules/private/support:tool.bzl", "step_args")
load("//toolchains:platforms.bzl", "PLATFORMS", "platforms_of")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")
load(":binding.bzl", "BINDING_ATTRS", "LIBRARY", "binding_runtime", "check_registry")
load(":ndk.bzl", "FIRST_API_LEVEL", "HAS_NDK", "OLDEST_API_LEVEL", "ndk_attrs")

visibility(["//rules/...", "//tests/..."])

_PLATFORMS = {entry["abi"]: Label("//toolchains:" + name) for name, entry in PLATFORMS.items() if entry["os"] == "android"}
_API_LEVEL = str(Label("//toolchains:android_api_level"))
_PLATFORM = "//command_line_option:platforms"

# Where a test can run. An app may ask for the archive on a platform that has no C++ toolchain.
_TESTED = [Label("@platforms//os:linux")] + ([Label(":is_" + cpu) for cpu in platforms_of("android")] if HAS_NDK else [])

# For each output group of a library, where an ABI's file goes. Android's tools find symbols by the
# name of the library.
_GROUPS = {"report": "{}.html", "selection": "{}.yaml", "symbols": "{}/" + LIBRARY}

def _for_each_abi_impl(_, attr):
    # With the flag's default, the archive shares a configuration with `--config=android_*`.
    level = 0 if attr.min_sdk == OLDEST_API_LEVEL else attr.min_sdk
    return {abi: {_API_LEVEL: level, _PLATFORM: [_PLATFORMS[abi]]} for abi in attr.abis}

_for_each_abi = transition(implementation = _for_each_abi_impl, inputs = [], outputs = [_API_LEVEL, _PLATFORM])

def _link(ctx, folder, path, file):
    """The files of different ABIs have one name, so each gets another here."""
    link = ctx.actions.declare_file("{}_{}/{}".format(ctx.label.name, folder, path))
    ctx.actions.symlink(output = link, target_file = file)
    return link

def _pack(ctx, archive, libraries, notices):
    args = step_args(ctx).add("--out", archive).add("--min-sdk", ctx.attr.min_sdk)
    args.add("--classes", ctx.file._classes).add("--keep-rules", ctx.file._keep_rules)
    for abi, library in libraries.items():
        args.add_all("--library", [abi, library])
    for name, file in notices.items():
        args.add_all("--notice", [name, file])
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file._packer_main,
        arguments = [args],
        inputs = depset(libraries.values() + notices.values() + [ctx.file._classes, ctx.file._keep_rules] + ctx.files._packer),
        outputs = [archive],
        mnemonic = "PtArchive",
        progress_message = "Packing %{output}",
    )

def _refuse(ctx, archive):
    refuse(ctx, ctx.attr.problem, [archive], "PtArchive")
    return {group: depset([archive]) for group in _GROUPS.keys() + ["notices"]}

def _android_archive_impl(ctx):
    check_registry(ctx)
    archive = ctx.outputs.out
    runtimes = {} if ctx.attr.problem else ctx.split_attr.runtime
    libraries, link_maps = {}, {}
    for abi, runtime in runtimes.items():
        libraries[abi] = _link(ctx, "jni", abi + "/" + LIBRARY, runtime[PtLibraryInfo].stripped)
        link_maps[abi] = _link(ctx, "link", abi + ".map", runtime[PtLibraryInfo].link_map)
    if ctx.attr.problem:
        groups = _refuse(ctx, archive)
    else:
        notices = named_notices(ctx.files._notices + ctx.files.notices, [runtime[CcInfo] for runtime in runtimes.values()])
        _pack(ctx, archive, libraries, notices)
        groups = {"notices": notices_folder(ctx, notices)} | {
            group: depset([
                _link(ctx, group, path.format(abi), runtime[OutputGroupInfo][group].to_list()[0])
                for abi, runtime in runtimes.items()
            ])
            for group, path in _GROUPS.items()
        }
    tested = ctx.attr.tested_runtime
    return [
        DefaultInfo(files = depset([archive])),
        OutputGroupInfo(**groups),
        PtArchiveInfo(cc_info = tested[CcInfo] if tested else CcInfo(), libraries = libraries, link_maps = link_maps),
    ]

android_archive = rule(
    implementation = _android_archive_impl,
    attrs = BINDING_ATTRS | {
        "abis": attr.string_list(),
        "min_sdk": attr.int(),
        "notices": attr.label_list(allow_files = True),
        "out": attr.output(mandatory = True),
        "problem": attr.string(doc = "Why there is no `runtime`."),
        "runtime": attr.label(cfg = _for_each_abi, providers = [CcInfo, PtLibraryInfo]),
        "tested_runtime": attr.label(providers = [CcInfo]),
        "_keep_rules": attr.label(allow_single_file = True, default = "//runtime/android:proguard.txt"),
        "_notices": attr.label(default = "//runtime/android:notices"),
        "_packer": attr.label(default = "//tools/ptandroid"),
        "_packer_main": attr.label(allow_single_file = True, default = "//tools/ptandroid:archive.py"),
    },
    provides = [PtArchiveInfo],
    toolchains = [CODEGEN_TOOLCHAIN],
)

def _check(name, abis, min_sdk):
    if type(abis) != "list" or not abis or [abi for abi in abis if abi not in _PLATFORMS]:
        fail("{}: abis is {}. Give a list of one or more of {}.".format(name, repr(abis), _PLATFORMS.keys()))
    if type(min_sdk) != "int" or min_sdk < FIRST_API_LEVEL:
        fail("{}: min_sdk is {}. Give an API level, {} or later, as a number.".format(name, repr(min_sdk), FIRST_API_LEVEL))

def pt_android_archive(name, registry, abis = ["arm64-v8a"], min_sdk = None, notices = [], **kwargs):
    """`<name>.aar`, which [replaces](android.md) `pytorch_android_lite` and its torchvision companion.

    It builds for Android whatever the target platform is, with the NDK at `ANDROID_NDK_HOME`.
    Without one, wildcards skip it. Its output groups are those of `pt_selective_library`, with a file
    for each ABI in all but `notices`. `pt_size_test` and `pt_model_test` take it as their `library`.

    Args:
      name: the target's name.
      registry: a `pt_op_registry`, for inference. Custom operators go in its `deps`.
      abis: any of `"arm64-v8a"`, `"armeabi-v7a"` and `"x86_64"`.
      min_sdk: the oldest Android to run on, as an API level. The default is the oldest that the NDK
        has. From 23 on, [the library is smaller](android.md#size).
      notices: the licences of your own linked code, to go beside those of PyTorch and its libraries.
      **kwargs: common attributes, such as `visibility`.
    """
    min_sdk = OLDEST_API_LEVEL if min_sdk == None else min_sdk
    _check(name, abis, min_sdk)
    runtime = binding_runtime(name, registry, kwargs)
    android_archive(
        name = name,
        abis = abis,
        min_sdk = min_sdk,
        notices = notices,
        out = name + ".aar",
        registry = registry,
        tested_runtime = select({setting: runtime for setting in _TESTED} | {"//conditions:default": None}),
        **ndk_attrs(runtime, min_sdk, kwargs)
    )
