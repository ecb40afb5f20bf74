"""pt_cc_archive: a library as a folder for CMake, pkg-config or any other build."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/runtime:cc.bzl", "archive_of", "libraries_of")
load("//rules/private/runtime:notices.bzl", "named_notices")
load("//rules/private/support:providers.bzl", "PtLibraryInfo")
load("//rules/private/support:tool.bzl", "TOOL_ATTRS", "display_name", "label_name", "run_step", "step_args")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility("//rules/...")

def _path_in_package(file):
    folders = [file.owner.workspace_name, file.owner.package]
    return display_name(file).removeprefix("".join([folder + "/" for folder in folders if folder]))

def _contents(ctx, library):
    """The files that the kit holds unchanged, by their paths in it."""
    headers = [ctx.file._c_header, ctx.file._cxx_header] if library.exports_c else []
    pairs = [("selection.yaml", library.selection)]
    pairs += [("include/" + _path_in_package(file), file) for file in headers + ctx.files.hdrs]
    pairs += [("models/" + file.basename, file) for file in ctx.files.models]
    pairs += [("notices/" + name, file) for name, file in (library.notices | named_notices(ctx.files.notices)).items()]
    contents = {}
    for place, file in pairs:
        if contents.setdefault(place, file) != file:
            fail("{} and {} would both be {} in the kit.\n  Fix: rename one of them.".format(
                display_name(contents[place]),
                display_name(file),
                place,
            ))
    return contents

def _cc_archive_impl(ctx):
    library = ctx.attr.library[PtLibraryInfo]
    if not library.exports_c and not ctx.files.hdrs:
        fail((
            "{} does not export the C API, so the kit would have no header to call it through.\n" +
            '  Fix: add "c" to its `exports`, or give the headers of your own entry points as `hdrs`.'
        ).format(label_name(ctx.attr.library.label)))
    contents = _contents(ctx, library)
    folder = ctx.actions.declare_directory(ctx.label.name)
    args = step_args(ctx).add("--library", library.stripped).add("--platform", library.platform)
    args.add("--c-header", ctx.file._c_header).add_all("--out", [folder], expand_directories = False)
    for item in libraries_of(ctx.attr.library[CcInfo].linking_context):
        if item.dynamic_library and not archive_of(item):
            args.add("--shared-dep", item.dynamic_library.basename)
    for place, file in contents.items():
        args.add_all("--file", [place, file])
    inputs = depset([library.stripped, ctx.file._c_header] + contents.values())
    run_step(ctx, "kit", args, inputs, [folder], "Writing the kit %{label}")
    return [DefaultInfo(files = depset([folder]))]

pt_cc_archive = rule(
    doc = """The folder `<name>`, [a kit](kit.md) for builds that do not use Bazel.

It holds the library for the target platform, its headers, a CMake package, a pkg-config file, the
models, the selection and the notices. It works wherever it is copied to.""",
    implementation = _cc_archive_impl,
    attrs = TOOL_ATTRS | {
        "hdrs": attr.label_list(
            doc = "The headers of the library's own entry points. Each keeps its path in its package.",
            allow_files = True,
        ),
        "library": attr.label(
            doc = 'A `pt_selective_library`. It needs `"c"` in its `exports`, unless you give `hdrs`.',
            mandatory = True,
            providers = [CcInfo, PtLibraryInfo],
        ),
        "models": attr.label_list(doc = "The files for the kit's `models/`.", allow_files = True),
        "notices": attr.label_list(
            doc = "The licences of your own linked code, to go beside those of PyTorch and its libraries.",
            allow_files = True,
        ),
        "_c_header": attr.label(allow_single_file = True, default = "//runtime:ptmobile.h"),
        "_cxx_header": attr.label(allow_single_file = True, default = "//runtime:ptmobile.hpp"),
    },
    toolchains = [CODEGEN_TOOLCHAIN],
)
