"""Gathers the licences of all that a runtime links."""

load("//rules/private/support:tool.bzl", "TOOL_ATTRS", "display_name", "run_step", "step_args")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility("//rules/...")

_OUR_NAMES = {
    Label("//:LICENSE"): "rules_pytorch_mobile/LICENSE",
    Label(":credits"): "pytorch/CREDITS",
}

def _name(file):
    """Its path, under a repository's name that is the same with MODULE.bazel and with WORKSPACE."""
    if file.owner in _OUR_NAMES:
        return _OUR_NAMES[file.owner]
    if not file.owner.workspace_name:
        return file.short_path
    repository, _, path = display_name(file).partition("/")
    return "{}/{}".format(repository.replace("+", "~").strip("~").split("~")[-1].removeprefix("pt_"), path)

def named_notices(files, cc_infos = []):
    """Gives each licence by the path that it ships under.

    Args:
      files: a list of licences.
      cc_infos: the CcInfo of runtimes. A library in one may pass its licence to the linker, as
        torchvision does, so that it counts only if it is linked.

    Returns:
      A dict of Files.
    """
    linked = [
        file
        for info in cc_infos
        for item in info.linking_context.linker_inputs.to_list()
        for file in item.additional_inputs
        if file.basename.startswith("LICENSE")
    ]
    return {_name(file): file for file in files + linked}

def _link(ctx, name, file):
    link = ctx.actions.declare_file("{}_notices/{}".format(ctx.label.name, name))
    ctx.actions.symlink(output = link, target_file = file)
    return link

def notices_folder(ctx, notices):
    """Links the result of `named_notices` into `<name>_notices/`, and gives a depset of the links."""
    return depset([_link(ctx, name, file) for name, file in notices.items()])

def _credits_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".txt")
    args = step_args(ctx).add("--root", ctx.attr.sources.label.workspace_root)
    args.add_all("--sources", ctx.files.sources).add("--out", out)
    run_step(ctx, "credits", args, depset(ctx.files.sources), [out], "Collecting the notices in PyTorch's sources")
    return [DefaultInfo(files = depset([out]))]

credits = rule(
    doc = "The notices in the comments of some of PyTorch's files.",
    implementation = _credits_impl,
    attrs = TOOL_ATTRS | {"sources": attr.label(mandatory = True)},
    toolchains = [CODEGEN_TOOLCHAIN],
)
