"""How `inputs` become the one file of cases that a runner reads."""

load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":providers.bzl", "PtCasesInfo")
load(":tool.bzl", "TOOL_ATTRS", "run_step", "step_args")

visibility(["//rules/...", "//tests/..."])

CASE_ATTRS = TOOL_ATTRS | {"inputs": attr.label_list(allow_files = [".json", ".npy"])}

def cases_of(ctx, model = None, expected = [], data = []):
    """The cases of `inputs`, or else those that the model carries.

    Args:
      ctx: the context of a rule that has CASE_ATTRS and CODEGEN_TOOLCHAIN.
      model: the target that gives the model.
      expected: `.npy` files, the results of the call that `.npy` inputs make.
      data: more files or folders that cases may refer to.

    Returns:
      A File in the plain form. If it holds no case, a runner takes the model's bundled inputs.
    """
    if model and PtCasesInfo in model and not ctx.files.inputs:
        if expected:
            fail("{} carries its own cases and results. Remove `expected`, or give the `inputs` that it goes with.".format(model.label))
        return model[PtCasesInfo].cases
    cases = ctx.actions.declare_file(ctx.label.name + ".cases")
    args = step_args(ctx).add("--out", cases)
    for flag, files in [("--input", ctx.files.inputs), ("--expected", expected), ("--data", data)]:
        args.add_all(files, expand_directories = False, format_each = flag + "=%s")
    run_step(ctx, "cases", args, depset(ctx.files.inputs + expected + data), [cases], "Reading the inputs of %{label}")
    return cases

def _case_file_impl(ctx):
    return [DefaultInfo(files = depset([cases_of(ctx, expected = ctx.files.expected)]))]

case_file = rule(
    doc = "`<name>.cases`, for a C++ program of our own to read with `ReadCaseFile`.",
    implementation = _case_file_impl,
    attrs = CASE_ATTRS | {"expected": attr.label_list(allow_files = [".npy"])},
    toolchains = [CODEGEN_TOOLCHAIN],
)
