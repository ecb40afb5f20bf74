"""C++ toolchains for iOS and macOS over the user's SDKs: Xcode's compiler, or the pinned clang."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:defs.bzl", "cc_toolchain")
load("//toolchains:platforms.bzl", "PLATFORMS", "version_problem")
load(":clang.bzl", "clang_config", "clang_toolchain")

# Loaded by @pt_clang and @pt_apple_sdks.
visibility("public")

_SdksInfo = provider(
    doc = "Apple's SDKs. Each field is a dict by the `sdk` of a platform.",
    fields = {
        "files": "A depset of what an action declares as its input.",
        "folders": "Its path: absolute, or from the execution root.",
        "problems": "The message for one that is missing.",
    },
)

_LLVM_TOOLS = {"ar": "bin/llvm-libtool-darwin-19", "ld": "bin/ld64.lld"}
_SDKS = Label("//toolchains:apple_sdks")

def _apple_sdks_impl(ctx):
    root = ctx.label.workspace_root
    return [_SdksInfo(
        files = {sdk: files[DefaultInfo].files for files, sdk in ctx.attr.files.items()},
        folders = {sdk: path if path.startswith("/") else root + "/" + path for sdk, path in ctx.attr.folders.items()},
        problems = ctx.attr.problems,
    )]

apple_sdks = rule(
    doc = "What //toolchains:apple_sdks points to. A relative folder is from the top of its repository.",
    implementation = _apple_sdks_impl,
    attrs = {
        "files": attr.label_keyed_string_dict(allow_files = True),
        "folders": attr.string_dict(),
        "problems": attr.string_dict(),
    },
)

def _apple_config_impl(ctx):
    entry, sdks = PLATFORMS[ctx.attr.platform], ctx.attr._sdks[_SdksInfo]
    if entry["sdk"] in sdks.problems:
        fail("\n" + sdks.problems[entry["sdk"]])
    version = ctx.attr.minimum_os[BuildSettingInfo].value
    problem = version_problem(ctx.attr.platform, version)
    if problem:
        fail("--@rules_pytorch_mobile//toolchains:{} {}.".format(ctx.attr.minimum_os.label.name, problem))
    sdk, xcode = sdks.folders[entry["sdk"]], ctx.attr.xcode
    if xcode:
        names = {"ar": "libtool", "cpp": "clang", "gcc": "clang", "ld": "ld", "nm": "nm", "objdump": "objdump", "strip": "strip"}
        tools = {name: "{}/bin/{}".format(xcode, file) for name, file in names.items()}
        own = {"compile_flags": [], "include_folders": [sdk, xcode], "linker_flags": [], "tools": tools}
    else:
        own = {
            # It tells lld which functions it may fold.
            "compile_flags": ["-faddrsig"],
            "include_folders": [sdk],
            "linker_flags": ["-fuse-ld=lld", "--ld-path={}/{}".format(ctx.label.workspace_root, _LLVM_TOOLS["ld"])],
            "tools": _LLVM_TOOLS,
            "traits": ["pt_compact_link"],
        }
    config = clang_config(
        ctx,
        triple = entry["triple"].format(version),
        # By this name, Bazel gives its built-in features the flags of Apple's linker and libtool.
        libc = "macosx",
        sysroot = sdk,
        # The driver reads the SDK's version only if it is named in this way too.
        target_flags = ["-isysroot", sdk] + ([] if xcode else ["--no-default-config"]),
        cxx_flags = [],
        link_flags = ["-Wl,-headerpad_max_install_names"],
        **own
    )
    return [config, DefaultInfo(files = sdks.files[entry["sdk"]])]

_apple_config = rule(
    doc = "The configuration of a toolchain. Its files are those of the SDK.",
    implementation = _apple_config_impl,
    attrs = {
        "minimum_os": attr.label(mandatory = True),
        "platform": attr.string(mandatory = True),
        "xcode": attr.string(),
        "_sdks": attr.label(default = _SDKS, providers = [_SdksInfo]),
    },
)

def apple_cc_toolchain(name, xcode = None):
    """Declares the toolchain for one platform.

    Args:
      name: the platform's name, which the toolchain gets too.
      xcode: the absolute path of the `usr` of Xcode's toolchain. Without it, the tools are those of
        the calling repository, which is @pt_clang.
    """
    config = name + "_config"
    flag = Label("//toolchains:{}_minimum_os".format(PLATFORMS[name]["os"]))
    _apple_config(name = config, minimum_os = flag, platform = name, xcode = xcode)
    if xcode:
        groups = ["all", "ar", "as", "compiler", "dwp", "linker", "objcopy", "strip"]
        cc_toolchain(name = name, supports_param_files = True, toolchain_config = config, **{group + "_files": config for group in groups})
    else:
        clang_toolchain(name = name, config = config, headers = [":headers", config], libraries = [config], tools = _LLVM_TOOLS)
