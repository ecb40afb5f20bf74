"""The second half of a library: archives the compiled runtime, and links the shared library."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//rules/private/support:providers.bzl", "PtLibraryInfo", "PtObjectsInfo", "PtPlanInfo")
load("//rules/private/support:tool.bzl", "TOOL_ATTRS", "run_step", "step_args")
load("//third_party:flags.bzl", "COMMON_FLAGS", "CXX_FLAGS")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "archive_of", "cc_setup", "compile_sources", "libraries_of", "whole_archive")
load(":compile.bzl", "with_plan")
load(":elf.bzl", "ELF")
load(":macho.bzl", "MACHO")
load(":notices.bzl", "named_notices", "notices_folder")
load(":plan.bzl", "ClientInfo")
load(":report.bzl", "REPORT_ATTRS", "report")

visibility("//rules/...")

def _format(cc):
    """All that depends on the format of the target's object files.

    Returns:
      A struct of these fields.
        name: its key in FORMATS of tools/ptmobile/binary.
        exports_file: the name of the file that tells the linker what to export.
        library_file: the name of a shared library, with {} for the target's name.
        library_flags(cc, file_name, exports, link_map): for the link of the shared library.
        runtime_flags(cc): for every link that holds a runtime.
        strip_flags: for the toolchain's `strip`.
    """
    return MACHO if cc.apple else ELF

def _own_archive(ctx, cc, part, outputs):
    """Archives a part that another runtime would define again.

    lld reports a few duplicate symbols in no fixed order, so the seal's telling one may not be among
    them. Every such error names the archives, so their folder tells too.
    """
    name = "{0}_link/two_pytorch_runtimes_in_one_binary__merge_their_registries/{0}_{1}"
    return whole_archive(cc, name.format(ctx.label.name, part), outputs)

def _seal(ctx, cc, archives):
    """Compiles the runtime's last source, and writes its list of exports."""
    client = ctx.attr.plan[ClientInfo]
    plan = ctx.attr.plan[PtPlanInfo].plan
    source = ctx.actions.declare_file(ctx.label.name + "_link/seal.cpp")
    script = ctx.actions.declare_file(ctx.label.name + "_link/" + _format(cc).exports_file)
    entry_points = [client.entry_points] if client.entry_points else []
    deps = [archive_of(library) for library in libraries_of(client.cc_info.linking_context)]
    deps = [archive for archive in deps if archive and archive != client.entry_points]
    args = step_args(ctx).add("--plan", plan).add("--source", source).add("--exports-file", script)
    args.add("--format", _format(cc).name)
    args.add_all("--archives", archives).add_all("--deps", deps).add_all("--entry-points", entry_points)
    args.add_all(ctx.attr.exports, format_each = "--export=%s")
    run_step(ctx, "seal", args, depset([plan] + archives + deps + entry_points), [source, script], "Sealing %{label}")
    context = ctx.attr._hooks[CcInfo].compilation_context
    outputs = compile_sources(cc, ctx.label.name + "_seal", [source], COMMON_FLAGS + CXX_FLAGS + ["-Os"], [context])
    return _own_archive(ctx, cc, "seal", outputs), script

def _runtime(ctx, cc):
    core = ctx.attr._core[CcInfo]
    selected = _own_archive(ctx, cc, "runtime", ctx.attr._selected[0][PtObjectsInfo].outputs)
    seal, script = _seal(ctx, cc, [archive_of(library) for library in [selected] + libraries_of(core.linking_context)])
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        libraries = depset([seal, selected]),
        user_link_flags = _format(cc).runtime_flags(cc),
    )
    own = CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])))
    client = ctx.attr.plan[ClientInfo].cc_info
    return cc_common.merge_cc_infos(direct_cc_infos = [ctx.attr._model[CcInfo]], cc_infos = [own, client, core]), script

def _strip(ctx, cc, unstripped, stripped):
    ctx.actions.run(
        executable = cc.toolchain.strip_executable,
        arguments = [ctx.actions.args().add_all(_format(cc).strip_flags).add("-o", stripped).add(unstripped)],
        inputs = depset([unstripped], transitive = [cc.toolchain.all_files]),
        outputs = [stripped],
        mnemonic = "PtStrip",
        progress_message = "Stripping %{output}",
        toolchain = None,
    )

def _link_impl(ctx):
    cc = cc_setup(ctx)
    cc_info, script = _runtime(ctx, cc)
    link_map = ctx.actions.declare_file(ctx.label.name + "_link/link.map")
    file_name = _format(cc).library_file.format(ctx.label.name)
    library = cc_common.link(
        name = "{0}_symbols/{0}".format(ctx.label.name),
        additional_inputs = [script],
        additional_outputs = [link_map],
        linking_contexts = [cc_info.linking_context],
        output_type = "dynamic_library",
        user_link_flags = _format(cc).library_flags(cc, ctx.attr.loaded_as or file_name, script, link_map) + ctx.attr.linkopts,
        **cc.common
    ).library_to_link
    unstripped = library.resolved_symlink_dynamic_library or library.dynamic_library
    stripped = ctx.actions.declare_file(file_name)
    _strip(ctx, cc, unstripped, stripped)
    client = ctx.attr.plan[ClientInfo]
    notices = named_notices(ctx.files._notices, [cc_info])
    return [
        DefaultInfo(files = depset([stripped])),
        OutputGroupInfo(
            notices = notices_folder(ctx, notices),
            report = report(ctx, stripped, link_map, client),
            selection = depset([client.selection]),
            symbols = depset([unstripped]),
        ),
        PtLibraryInfo(
            exports_api = "api" in ctx.attr.exports or not (ctx.attr.exports or client.entry_points),
            exports_c = "c" in ctx.attr.exports,
            link_map = link_map,
            needs = client.needs,
            notices = notices,
            platform = "{}_{}".format(cc.os, cc.architecture),
            selection = client.selection,
            stripped = stripped,
            unstripped = unstripped,
        ),
        cc_info,
    ]

pt_runtime = rule(
    implementation = _link_impl,
    attrs = CC_ATTRS | REPORT_ATTRS | TOOL_ATTRS | {
        "exports": attr.string_list(),
        "linkopts": attr.string_list(),
        "loaded_as": attr.string(doc = "The name that programs ask the loader for, if not the file's."),
        "plan": attr.label(mandatory = True, providers = [ClientInfo, PtPlanInfo]),
        "plan_handle": attr.string(mandatory = True),
        "_core": attr.label(default = "//rules/private/runtime:core"),
        "_hooks": attr.label(default = "//runtime:hooks"),
        "_model": attr.label(default = "//runtime:model"),
        "_notices": attr.label(default = "//rules/private/runtime:notices"),
        "_selected": attr.label(cfg = with_plan, default = "//rules/private/runtime:compiler"),
    },
    fragments = ["cpp"],
    provides = [CcInfo, PtLibraryInfo],
    toolchains = CC_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
)
