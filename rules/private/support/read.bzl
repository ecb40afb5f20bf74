"""Reads each model once, however many registries and traces name it.

Bazel runs equal actions with equal outputs once, but a target can declare outputs only in its own
package. So an aspect declares a model's read in the package of the target that gives the model. No
aspect visits a source file: the target that names one declares its read.
"""

load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":tool.bzl", "TOOL_ATTRS", "display_name", "run_step", "step_args")

visibility("//rules/...")

_ReadsInfo = provider(
    doc = "What a target's files need, should they be models.",
    fields = {"needs": "A dict from each File to its file of needs."},
)

# Bazel copies such tags into each action of a target.
_EXECUTION_TAGS = ("block-", "cpu:", "disable-", "local", "no-", "requires-", "resources:", "supports-", "worker-")

def _folder(ctx, attr, model):
    """Reads that would differ in more than their owner must not share an output."""
    traits = [tag for tag in attr.tags if tag.startswith(_EXECUTION_TAGS)]
    traits += getattr(attr, "exec_properties", {}).items()
    traits += getattr(attr, "exec_compatible_with", [])
    if not model.is_source and model.root.path != ctx.bin_dir.path:
        traits.append(model.root.path)
    return "_pt_reads" + ("_{}".format(hash(str(traits))) if traits else "")

def _read(ctx, attr, model):
    name = display_name(model)
    needs = ctx.actions.declare_file("{}/{}.json".format(_folder(ctx, attr, model), name))
    args = step_args(ctx).add(model).add("--name", name).add("--out", needs)
    run_step(ctx, "read", args, depset([model]), [needs], "Reading operators from " + name)
    return needs

def _read_aspect_impl(target, ctx):
    files = [file for file in target[DefaultInfo].files.to_list() if not file.is_directory]
    return [_ReadsInfo(needs = {file: _read(ctx, ctx.rule.attr, file) for file in files})]

read_aspect = aspect(
    implementation = _read_aspect_impl,
    apply_to_generating_rules = True,
    attrs = TOOL_ATTRS,
    toolchains = [CODEGEN_TOOLCHAIN],
)

def read_models(ctx, targets):
    """Finds or declares one action for each model, so that new weights rerun nothing else.

    Args:
      ctx: the context of a rule that has TOOL_ATTRS and CODEGEN_TOOLCHAIN.
      targets: the values of an attribute that has `read_aspect`.

    Returns:
      A dict from each model to its file of needs.
    """
    needs = {}
    for target in targets:
        known = target[_ReadsInfo].needs if _ReadsInfo in target else {}
        for model in target[DefaultInfo].files.to_list():
            if model not in needs:
                needs[model] = known.get(model) or _read(ctx, ctx.attr, model)
    return needs
