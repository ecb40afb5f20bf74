"""Compiles the code that may register custom operators once more, without optimisation.

An optimiser builds a short std::string from numbers in the code and drops its text, so only an
unoptimised object shows every name that a library registers. These objects are scanned, never linked.
"""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/runtime:cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "archive_of", "cc_setup", "compile_sources")

visibility("//rules/...")

UnoptimisedInfo = provider(
    doc = "The unoptimised objects of a library, and of those below it.",
    fields = {"copies": "A depset of pairs: an archive, and a tuple of objects from the same sources."},
)

_SOURCES = ["C", "c++", "cc", "cpp", "cxx"]

def compile_unoptimised(cc, name, srcs, flags, contexts, **kwargs):
    """Gives the objects of the C++ files among `srcs`. The arguments are those of `compile_sources`."""
    srcs = [file for file in srcs if file.extension in _SOURCES]
    outputs = compile_sources(cc, name + "_unoptimised", srcs, flags + ["-O0", "-g0", "-w", "-fno-lto"], contexts, **kwargs)
    return outputs.pic_objects or outputs.objects

def _flags(ctx, words):
    """As cc_library reads them."""
    return [flag for word in words for flag in ctx.tokenize(word.replace("$$", "$"))]

def _own_copies(target, ctx):
    # The scan refuses a library that registers anything and is not alwayslink.
    attr = ctx.rule.attr
    if ctx.rule.kind != "cc_library" or not attr.alwayslink or "pt_compile_once" in attr.tags:
        return []

    # An aspect cannot expand a target's own variables, so such a library is scanned as if prebuilt.
    copts = attr.copts + getattr(attr, "cxxopts", [])
    if any(["$" in word.replace("$$", "") for word in copts + attr.local_defines]):
        return []
    contexts = [dep[CcInfo].compilation_context for dep in [target] + attr.implementation_deps]
    torch = Label("@pt_pytorch//:headers").workspace_root
    if not any([torch in context.system_includes.to_list() + context.includes.to_list() for context in contexts]):
        return []
    objects = compile_unoptimised(
        cc_setup(ctx),
        ctx.label.name,
        ctx.rule.files.srcs,
        _flags(ctx, copts),
        contexts,
        additional_inputs = getattr(ctx.rule.files, "additional_compiler_inputs", []),
        local_defines = _flags(ctx, attr.local_defines),
    )
    inputs = [item for item in target[CcInfo].linking_context.linker_inputs.to_list() if item.owner == ctx.label]
    return [(archive_of(library), tuple(objects)) for item in inputs for library in item.libraries if library.pic_objects or library.objects]

def _unoptimised_aspect_impl(target, ctx):
    deps = getattr(ctx.rule.attr, "deps", []) + getattr(ctx.rule.attr, "implementation_deps", [])
    below = [dep[UnoptimisedInfo].copies for dep in deps if UnoptimisedInfo in dep]
    return [UnoptimisedInfo(copies = depset(_own_copies(target, ctx), transitive = below))]

unoptimised_aspect = aspect(
    implementation = _unoptimised_aspect_impl,
    attr_aspects = ["deps", "implementation_deps"],
    attrs = CC_ATTRS,
    fragments = ["cpp"],
    required_providers = [CcInfo],
    toolchains = CC_TOOLCHAINS,
)
