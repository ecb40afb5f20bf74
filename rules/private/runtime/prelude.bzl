"""Precompiles the headers that every PyTorch source is compiled after."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//third_party:flags.bzl", "COMMON_FLAGS", "CXX_FLAGS", "OWN_SETS", "TORCH_SETS")
load("//toolchains/private:host.bzl", "HOST_TOOLCHAIN")
load(":cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "cc_setup", "compile_sources")

visibility(["//rules/...", "//tests/..."])

_PreludeInfo = provider(
    doc = "How to compile PyTorch's sources.",
    fields = {
        "context": "Their CcCompilationContext.",
        "headers": "Each precompiled header and its path in an action, by name. Only clang on Linux has any.",
        "overlay": "The File that gives a precompiled header's inputs relative names, or None.",
        "own_flags": "What our own files get in place of COMMON_FLAGS.",
    },
)

PRELUDE_PROVIDERS = [_PreludeInfo]

# Each action has a folder of its own, so the header records its inputs from a root that each names.
_WRITE = ["-emit-pch", "-fno-pch-timestamp", "-relocatable-pch", "-isysroot", "/proc/self/cwd/"]
_READ = ["-fno-validate-pch", "-isysroot", "."]

# Error messages hold file names. These are shorter, and the same in every workspace.
_SHORT_NAMES = "-fmacro-prefix-map={}/=".format(Label("@pt_pytorch").workspace_root)

# PyTorch specialises std::is_arithmetic, which libc++ 20 and later make an error that -w leaves.
_ANY_LIBCXX = ["-Wno-unknown-warning-option", "-Wno-invalid-specialization"]

def _is_any_clang(cc):
    """Whether the compiler may be a clang of any version, and not the pinned one."""
    return cc.clang and not cc.compact_link

def _frontend(flags):
    return [word for flag in flags for word in ["-Xclang", flag]]

def _for_gcc(flags):
    # Its notes on an ABI change in GCC 4.6 are not warnings, so -w leaves them.
    return [flag.replace("-Oz", "-Os") for flag in flags] + ["-Wno-psabi"]

def _prelude_impl(ctx):
    cc = cc_setup(ctx)
    context = ctx.attr.sources[CcInfo].compilation_context
    headers = {}

    # _WRITE needs /proc.
    precompiles = cc.clang and ctx.toolchains[HOST_TOOLCHAIN].os == "linux"
    for name in {entry.prelude: None for entry in TORCH_SETS.values() if entry.prelude and precompiles}:
        # It is made by an ordinary compile, so that it has the very flags of the files that use it.
        flags = COMMON_FLAGS + CXX_FLAGS + TORCH_SETS[name].flags + TORCH_SETS[name].clang + [_SHORT_NAMES, "-fpch-instantiate-templates"] + _frontend(_WRITE)
        outputs = compile_sources(cc, "{}_{}".format(ctx.label.name, name), [ctx.file.src], flags, [context])
        file = (outputs.pic_objects or outputs.objects)[0]
        below_root = paths.relativize(file.path, file.root.path)
        headers[name] = struct(file = file, path = paths.join(ctx.attr.bin_dir or file.root.path, below_root))
    overlay = ctx.file._overlay if _is_any_clang(cc) else None
    return [_PreludeInfo(context = context, headers = headers, overlay = overlay, own_flags = ctx.attr.own_flags)]

prelude = rule(
    implementation = _prelude_impl,
    attrs = CC_ATTRS | {
        "bin_dir": attr.string(doc = "Where actions see the outputs, if paths are mapped. Bazel maps none in a flag's text."),
        "own_flags": attr.string_list(),
        "sources": attr.label(mandatory = True, providers = [CcInfo]),
        "src": attr.label(allow_single_file = [".cc"], mandatory = True),
        "_overlay": attr.label(allow_single_file = True, default = ":relative_paths.yaml"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS + [HOST_TOOLCHAIN],
)

def compile_torch(cc, prelude, name, srcs, flag_set, contexts = [], **kwargs):
    """Compiles sources that start with the prelude, in a target tagged `supports-path-mapping`.

    Args:
      cc: from `cc_setup`.
      prelude: a `prelude` target.
      name: the name of the folder for the objects.
      srcs: files, or folders of files.
      flag_set: a key of TORCH_SETS or of OWN_SETS.
      contexts: CcCompilationContexts of more files that they include.
      **kwargs: for `cc_common.compile`.

    Returns:
      CcCompilationOutputs.
    """
    info = prelude[_PreludeInfo]
    own = flag_set in OWN_SETS
    entry = (TORCH_SETS | OWN_SETS)[flag_set]
    flags = (info.own_flags if own else COMMON_FLAGS) + CXX_FLAGS + [_SHORT_NAMES]
    flags += entry.flags + entry.clang if cc.clang else _for_gcc(entry.flags)
    flags += _ANY_LIBCXX if _is_any_clang(cc) else []

    # The precompiled header has no assertions.
    header = None if own and cc.debug else info.headers.get(entry.prelude)
    inputs = []
    if header:
        flags += _frontend(_READ + ["-include-pch", header.path])
        inputs.append(header.file)
    if header and info.overlay:
        flags += _frontend(["-ivfsoverlay", info.overlay.path])
        inputs.append(info.overlay)
    return compile_sources(cc, name, srcs, flags, [info.context] + contexts, additional_inputs = inputs, **kwargs)
