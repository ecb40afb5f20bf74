"""pt_op_registry: what is needed, and the code that registers it."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:needs.bzl", "gather", "select_needs")
load("//rules/private/support:providers.bzl", "PtPlanInfo", "PtRegistryInfo", "PtTraceInfo")
load("//rules/private/support:read.bzl", "read_aspect", "read_models")
load("//rules/private/support:tool.bzl", "SETTING_ATTRS", "TOOL_ATTRS", "display_name", "label_name", "run_step", "step_args")
load("//rules/private/support:unoptimised.bzl", "unoptimised_aspect")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility("//rules/...")

def _collect(ctx):
    traced = [target[PtTraceInfo] for target in ctx.attr.traces if PtTraceInfo in target]
    stored = [file for target in ctx.attr.traces if PtTraceInfo not in target for file in target.files.to_list()]
    models = (read_models(ctx, ctx.attr.models) | {info.model: info.needs for info in traced}).values()

    needs = ctx.actions.declare_file(ctx.label.name + "_needs/own.json")
    args = step_args(ctx).add("--name", label_name(ctx.label)).add("--out", needs).add_all("--models", models)
    args.add_all(ctx.attr.ops, format_each = "--op=%s")
    args.add_all(ctx.attr.custom_names, format_each = "--custom-name=%s")
    args.add_all(["--all-dtypes"] if ctx.attr.all_dtypes else [])
    args.add_all(["--only-traced-paths"] if ctx.attr.only_traced_paths else [])
    for file in ctx.files.op_lists:
        args.add_all("--op-list", [file, display_name(file)])
    for file in stored:
        args.add_all("--trace", [file, display_name(file)])
    for info in traced:
        args.add_all("--trace", [info.trace, display_name(info.trace), display_name(info.model)])
    inputs = depset(models + ctx.files.op_lists + ctx.files.traces)
    run_step(ctx, "collect", args, inputs, [needs], "Collecting the needs of %{label}")
    return needs

def _pt_op_registry_impl(ctx):
    info = gather(ctx, ctx.attr.deps, [_collect(ctx)], ctx.files.dependency_graphs, ctx.attr.training)
    selection = ctx.actions.declare_file(ctx.label.name + ".yaml")
    plan = ctx.actions.declare_file(ctx.label.name + "_needs/plan.json")
    select_needs(ctx, info.summary, info.graphs, selection, plan, final = False)
    return [
        DefaultInfo(files = depset([selection])),
        OutputGroupInfo(selection = depset([selection])),
        PtPlanInfo(plan = plan, sections = ["training"] if info.training else []),
        info,
    ]

pt_op_registry = rule(
    implementation = _pt_op_registry_impl,
    attrs = SETTING_ATTRS | TOOL_ATTRS | {
        "all_dtypes": attr.bool(
            doc = """Whether the kernels that this registry's traced models reach keep all their
dtypes. With `only_traced_paths`, its traces then narrow operators alone.""",
        ),
        "custom_names": attr.string_list(
            doc = """Operators and classes that a library defines under names that it builds at run
time, which no scan can see: `ns::op.overload`, `ns::op` for all its overloads, `ns::*` for a whole
namespace, or `ns.Class`.""",
        ),
        "dependency_graphs": attr.label_list(
            doc = """Files in the form of PyTorch's operator dependency graph. Their edges are added
to the operator index, here and in every registry and library that merges this one.""",
            allow_files = True,
        ),
        "deps": attr.label_list(
            doc = """Other registries, to merge, and `cc_library` targets, to scan for the operators
that they call and to link.""",
            aspects = [unoptimised_aspect],
            providers = [[PtRegistryInfo], [CcInfo]],
        ),
        "models": attr.label_list(
            doc = """Models, as source or generated files: for the lite interpreter, or from
`torch.jit.save` for a library with `runtime = "jit"`.""",
            allow_files = True,
            aspects = [read_aspect],
        ),
        "only_traced_paths": attr.bool(
            doc = """Whether this registry's `traces` also leave out the inner operators and kernels
that did not run. That gives the smallest runtime, in which an input of another shape can throw.""",
        ),
        "op_lists": attr.label_list(
            doc = """Operator lists: either of PyTorch's YAML forms, JSON, or the output of
`torch.jit.export_opnames`.""",
            allow_files = True,
        ),
        "ops": attr.string_list(
            doc = """Operators by name: `aten::add.Tensor`, or `aten::add` for all its overloads. No
trace narrows them.""",
        ),
        "traces": attr.label_list(
            doc = """`pt_model_trace` targets, whose models need not be named again, or stored trace
files. Each narrows its model's kernels to the dtypes that the model can meet.""",
            allow_files = True,
        ),
        "training": attr.bool(
            doc = """Whether its models, and those of the registries in its `deps`, are trained on
the device. The runtime then has autograd, and the derivatives of their operators.""",
        ),
    },
    doc = """Collects what models, lists, traces and C++ need, and closes it over the operator index.

Its output is `<name>.yaml`, the closure in PyTorch's dict form. Give the registry to
`pt_selective_library`, or to another's `deps`. To read the registration code for it, build the target
`<name>_sources`, which downloads PyTorch's source.""",
    provides = [PtRegistryInfo],
    toolchains = [CODEGEN_TOOLCHAIN],
)

def _sources_impl(ctx):
    info = ctx.attr.registry[PtPlanInfo]
    sources = ctx.actions.declare_directory(ctx.label.name)
    args = step_args(ctx).add("--plan", info.plan).add("--catalog", ctx.file._catalog)
    args.add_all("--out", [sources], expand_directories = False)
    derivatives = ctx.files._derivatives if "training" in info.sections else []
    args.add_all("--derivatives", derivatives)
    run_step(ctx, "register", args, depset([info.plan, ctx.file._catalog] + derivatives), [sources], "Generating %{label}")
    return [DefaultInfo(files = depset([sources]))]

_sources = rule(
    doc = "A target apart from the registry, since Bazel downloads PyTorch to analyse it.",
    implementation = _sources_impl,
    attrs = TOOL_ATTRS | {
        "registry": attr.label(mandatory = True, providers = [PtPlanInfo]),
        "_catalog": attr.label(allow_single_file = True, default = "//rules/private/runtime:catalog.json"),
        "_derivatives": attr.label(allow_single_file = True, default = "//rules/private/runtime:derivatives.json"),
    },
    toolchains = [CODEGEN_TOOLCHAIN],
)

# buildifier: disable=unnamed-macro
def with_sources(registry_rule):
    """A macro that declares a registry, and `<name>_sources` beside it."""

    def macro(name, **kwargs):
        registry_rule(name = name, **kwargs)
        _sources(name = name + "_sources", registry = name, **helper_attrs(kwargs, visibility = kwargs.get("visibility")))

    return macro
