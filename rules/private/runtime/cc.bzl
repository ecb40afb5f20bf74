"""Compiles and archives with the C++ toolchain of the target platform."""

load("@rules_cc//cc:defs.bzl", "cc_common")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("//toolchains:platforms.bzl", "ARCHITECTURES")

visibility(["//rules/...", "//tests/..."])

CC_TOOLCHAINS = use_cc_toolchain()

# Any other system is taken for Linux.
_SYSTEMS = ["android", "ios", "macos"]

CC_ATTRS = (
    {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")} |
    {"_" + name: attr.label(default = "@platforms//os:" + name) for name in _SYSTEMS} |
    {"_" + name: attr.label(default = entry["constraint"]) for name, entry in ARCHITECTURES.items()}
)

# Symbols are read from the objects, so they must be machine code; and PyTorch's sources include
# each other across any boundary that a module map could draw.
_UNSUPPORTED_FEATURES = [
    "layering_check",
    "module_maps",
    "parse_headers",
    "thin_lto",
    "treat_warnings_as_errors",
    "use_header_modules",
]

def _targets(ctx, constraint):
    return ctx.target_platform_has_constraint(constraint[platform_common.ConstraintValueInfo])

def cc_setup(ctx):
    """The toolchain, its features and the platform, for a rule that has CC_ATTRS.

    Args:
      ctx: the rule's context.

    Returns:
      A struct for the other functions here.
    """
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features + _UNSUPPORTED_FEATURES,
    )
    found = [name for name in ARCHITECTURES if _targets(ctx, getattr(ctx.attr, "_" + name))]
    if not found:
        fail("The runtime builds for these CPUs: {}. Set --platforms to one of them.".format(", ".join(ARCHITECTURES)))
    os = ([name for name in _SYSTEMS if _targets(ctx, getattr(ctx.attr, "_" + name))] + ["linux"])[0]
    apple = os in ["ios", "macos"]
    if apple and found[0] != "arm64":
        fail("On {}, the runtime builds only for arm64. Set --platforms to one that has that CPU.".format(os))
    return struct(
        android = os == "android",
        apple = apple,
        architecture = found[0],
        clang = "clang" in toolchain.compiler,
        common = {"actions": ctx.actions, "cc_toolchain": toolchain, "feature_configuration": features},
        # The toolchain has lld and, for ELF, a C library that reads packed relocations.
        compact_link = cc_common.is_enabled(feature_configuration = features, feature_name = "pt_compact_link"),
        debug = ctx.var["COMPILATION_MODE"] == "dbg",
        os = os,
        pic = cc_common.is_enabled(feature_configuration = features, feature_name = "supports_pic"),
        # The toolchain adds the address sanitizer to every compile, and its library to every program.
        sanitized = cc_common.is_enabled(feature_configuration = features, feature_name = "pt_sanitizers"),
        toolchain = toolchain,
    )

def compile_sources(cc, name, srcs, flags, contexts, **kwargs):
    """Compiles files, or folders of files, once, to position-independent CcCompilationOutputs."""
    if cc.sanitized:
        # No loop with checks in it is vectorised, so the higher levels would only cost time.
        flags = ["-O1" if flag == "-O2" else flag for flag in flags]
    return cc_common.compile(
        name = name,
        srcs = srcs,
        compilation_contexts = contexts,
        disallow_nopic_outputs = cc.pic,
        user_compile_flags = flags,
        **(cc.common | kwargs)
    )[1]

def whole_archive(cc, name, outputs):
    """Archives objects so that all of them are linked.

    Args:
      cc: from `cc_setup`.
      name: the archive's name.
      outputs: CcCompilationOutputs.

    Returns:
      A LibraryToLink.
    """
    library = cc_common.create_linking_context_from_compilation_outputs(
        name = name,
        alwayslink = True,
        compilation_outputs = outputs,
        disallow_dynamic_library = True,
        **cc.common
    )[1].library_to_link

    # Made again without its list of objects. Bazel would pass those of a folder under --start-lib
    # in spite of `alwayslink`, and their registrations would vanish.
    return cc_common.create_library_to_link(
        alwayslink = True,
        pic_static_library = archive_of(library),
        static_library = archive_of(library),
        **cc.common
    )

def archive_of(library):
    """The archive of a LibraryToLink, or None."""
    return library.pic_static_library or library.static_library

def libraries_of(linking_context):
    """Every LibraryToLink of a linking context."""
    return [library for item in linking_context.linker_inputs.to_list() for library in item.libraries]
