"""pt_model_trace: runs a model inside the build, and writes what ran."""

load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//rules/private/support:cases.bzl", "CASE_ATTRS", "cases_of")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:on_host.bzl", "on_host")
load("//rules/private/support:providers.bzl", "PtTraceInfo")
load("//rules/private/support:read.bzl", "read_aspect", "read_models")
load("//rules/private/support:tool.bzl", "run_step", "step_args")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":library.bzl", "pt_selective_library")

visibility("//rules/...")

def _trace_impl(ctx):
    trace = ctx.actions.declare_file(ctx.label.name + ".yaml")
    needs = read_models(ctx, [ctx.attr.model])[ctx.file.model]
    cases = cases_of(ctx, ctx.attr.model)
    events = ctx.actions.declare_file(ctx.label.name + ".events")
    ctx.actions.run(
        executable = ctx.executable.tracer,
        arguments = [ctx.actions.args().add("--model", ctx.file.model).add("--cases", cases).add("--output", events)],
        inputs = [ctx.file.model, cases],
        outputs = [events],
        mnemonic = "PtRunTracer",
        progress_message = "Tracing %{label}",
    )
    args = step_args(ctx).add("--events", events).add("--needs", needs).add("--out", trace)
    run_step(ctx, "trace", args, depset([events, needs]), [trace], "Writing %{output}")
    return [DefaultInfo(files = depset([trace])), PtTraceInfo(model = ctx.file.model, needs = needs, trace = trace)]

_trace = rule(
    implementation = _trace_impl,
    attrs = CASE_ATTRS | {
        "model": attr.label(allow_single_file = True, aspects = [read_aspect], mandatory = True),
        "tracer": attr.label(cfg = on_host, executable = True, mandatory = True),
    },
    toolchains = [CODEGEN_TOOLCHAIN],
)

def pt_model_trace(name, model, inputs = [], deps = [], **kwargs):
    """Runs a model on the build machine, and writes what ran to `<name>.yaml`.

    The file lists operators, each kernel's dtypes and custom classes, in the form of PyTorch's own
    tracer. Put the target in the `traces` of a `pt_op_registry`.

    Args:
      name: the target's name.
      model: a lite interpreter model.
      inputs: JSON case files, the `.npy` files that they refer to, and other `.npy` files, which
        are the arguments of one `forward` call. The default is the cases that `model` carries, or
        else the bundled inputs of every method.
      deps: `cc_library` targets that define the model's custom operators and classes, or
        registries that hold them with their `custom_names` and `dependency_graphs`.
      **kwargs: common attributes, such as `visibility`.
    """

    # The tracer is for the host, whatever platforms the trace is for.
    helper = helper_attrs(kwargs, target_compatible_with = [])
    pt_selective_library(name = name + "_runtime", models = [model], deps = deps, **helper)
    cc_binary(
        name = name + "_tracer",
        deps = [Label("//runtime/testing:tracer_main"), name + "_runtime"],
        **helper
    )
    _trace(name = name, inputs = inputs, model = model, tracer = name + "_tracer", **kwargs)
