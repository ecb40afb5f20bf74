"""The `report` output of a library."""

load("//rules/private/support:tool.bzl", "step_args")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN", "run_python")

visibility("//rules/...")

REPORT_ATTRS = {
    "_report": attr.label(default = "//tools/ptmobile:report"),
    "_report_main": attr.label(allow_single_file = True, default = "//tools/ptmobile:report/__main__.py"),
}

def report(ctx, stripped, link_map, client):
    """Declares the HTML page that explains a library's size.

    Args:
      ctx: the context of a rule that has REPORT_ATTRS and CODEGEN_TOOLCHAIN.
      stripped: the library as it ships.
      link_map: the linker's map of it.
      client: what has its `needs` and its `selection`.

    Returns:
      A depset of the page.
    """
    page = ctx.actions.declare_file(ctx.label.name + ".html")
    args = step_args(ctx).add("--library", stripped).add("--link-map", link_map).add("--out", page)
    args.add("--selection", client.selection).add_all("--needs", client.needs)
    tool = ctx.attr._report[DefaultInfo].files
    run_python(
        ctx,
        toolchain = CODEGEN_TOOLCHAIN,
        main = ctx.file._report_main,
        arguments = [args],
        inputs = depset([stripped, link_map, client.selection], transitive = [client.needs, tool]),
        outputs = [page],
        mnemonic = "PtReport",
        progress_message = "Writing the size report of %{label}",
    )
    return depset([page])
