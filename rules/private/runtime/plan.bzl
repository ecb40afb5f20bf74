"""The first half of a library: compiles and scans its own code, and makes the final selection."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//rules/private/support:needs.bzl", "gather", "scan", "select_needs")
load("//rules/private/support:providers.bzl", "PtPlanInfo", "PtRegistryInfo")
load("//rules/private/support:tool.bzl", "SETTING_ATTRS", "TOOL_ATTRS", "label_name")
load("//rules/private/support:unoptimised.bzl", "compile_unoptimised", "unoptimised_aspect")
load("//third_party:flags.bzl", "OBJECT_FLAGS")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "archive_of", "cc_setup", "compile_sources", "whole_archive")

visibility("//rules/...")

ClientInfo = provider(
    doc = "The user's side of a library.",
    fields = {
        "cc_info": "The CcInfo of its `srcs` and `deps`, and of its registry's.",
        "entry_points": "The archive of its `srcs`, or None.",
        "needs": "A depset of the files of all its needs.",
        "selection": "The final selection, as YAML.",
    },
)

_HEADERS = ["h", "hh", "hpp", "inc"]

def _compile_srcs(ctx, contexts):
    cc = cc_setup(ctx)
    headers = [file for file in ctx.files.srcs if file.extension in _HEADERS]
    outputs, copies = [], []
    for language, flags in [("c", []), ("cxx", ["-std=c++17"])]:
        srcs = [f for f in ctx.files.srcs if f not in headers and (f.extension == "c") == (language == "c")]
        flags = OBJECT_FLAGS + flags + ["-fvisibility=default"] + ([] if cc.debug else ["-O2"]) + ctx.attr.copts
        outputs.append(compile_sources(cc, ctx.label.name + "_" + language, srcs, flags, contexts, private_hdrs = headers))
        if language == "cxx":
            copies = compile_unoptimised(cc, ctx.label.name, srcs, flags, contexts, private_hdrs = headers)
    return whole_archive(cc, ctx.label.name, cc_common.merge_compilation_outputs(compilation_outputs = outputs)), copies

def _plan_impl(ctx):
    info = gather(ctx, ctx.attr.deps + ctx.attr.registries, [])
    cc_infos, scans, entry_points = [info.cc_info], [], None
    if ctx.files.srcs:
        contexts = [info.cc_info.compilation_context, ctx.attr._model[CcInfo].compilation_context]
        library, copies = _compile_srcs(ctx, contexts)
        entry_points = archive_of(library)
        scans.append(scan(ctx, "srcs", label_name(ctx.label.same_package_label(ctx.attr.library)), [entry_points], unoptimised = [(entry_points, copies)]))
        linker_input = cc_common.create_linker_input(owner = ctx.label, libraries = depset([library]))
        cc_infos.insert(0, CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input]))))

    needs = depset(scans, transitive = [info.needs])
    selection = ctx.actions.declare_file(ctx.attr.library + ".yaml")
    select_needs(ctx, needs, info.graphs, selection, ctx.outputs.out, final = True, jit = ctx.attr.jit)
    return [
        PtPlanInfo(plan = ctx.outputs.out, sections = (["jit"] if ctx.attr.jit else []) + (["training"] if info.training else [])),
        ClientInfo(
            cc_info = cc_common.merge_cc_infos(cc_infos = cc_infos),
            entry_points = entry_points,
            needs = needs,
            selection = selection,
        ),
    ]

plan = rule(
    implementation = _plan_impl,
    attrs = CC_ATTRS | SETTING_ATTRS | TOOL_ATTRS | {
        "copts": attr.string_list(),
        "deps": attr.label_list(aspects = [unoptimised_aspect], providers = [[PtRegistryInfo], [CcInfo]]),
        "jit": attr.bool(),
        "library": attr.string(mandatory = True),
        "out": attr.output(mandatory = True),
        "registries": attr.label_list(providers = [PtRegistryInfo]),
        "srcs": attr.label_list(allow_files = [".c", ".cc", ".cpp", ".cxx"] + ["." + e for e in _HEADERS]),
        "_model": attr.label(default = "//runtime:model"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
)
