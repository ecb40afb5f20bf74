"""pt_selective_library: the runtime that holds exactly what is needed."""

load("//rules/private/runtime:compile.bzl", "plan_handle")
load("//rules/private/runtime:link.bzl", "pt_runtime")
load("//rules/private/runtime:plan.bzl", "plan")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load(":registry.bzl", "pt_op_registry")

visibility("//rules/...")

def pt_selective_library(
        name,
        registry = None,
        models = [],
        srcs = [],
        deps = [],
        runtime = "lite",
        exports = [],
        copts = [],
        linkopts = [],
        **kwargs):
    """PyTorch's mobile runtime, compiled from source with only what its registry needs.

    Put it in the `deps` of a `cc_binary` or `cc_library` to link it statically; that gives the
    headers of `//runtime:model` too. Its default output is a stripped `lib<name>.so`. Its output
    groups are `selection`, the YAML of what it holds; `symbols`, the unstripped library; `notices`,
    the licences to ship with it; and `report`, a page that shows where its bytes go.

    Args:
      name: the target's name.
      registry: a `pt_op_registry`.
      models: models, for short: they make a registry, which is merged with `registry`.
      srcs: your own entry points, in C or C++. They are scanned for the operators that they call.
      deps: `cc_library` targets to scan and to link, such as custom operators.
      runtime: `"lite"`, the lite interpreter, or `"jit"`, which adds the TorchScript compiler and
        interpreter, for `torch.jit.save` files.
      exports: what `lib<name>.so` exports. `"srcs"` is what `srcs` define; `"c"` adds
        [the C API](c-api.md) to the runtime; `"api"` is `ptmobile::Model` and PyTorch's calls to
        load and run a model; any other entry is a symbol's name or a pattern, such as
        `"myapp::*"`. The default is `["srcs"]`, or `["api"]` if there are no `srcs`.
      copts: compiler flags for `srcs`.
      linkopts: linker flags for `lib<name>.so`.
      **kwargs: common attributes, such as `visibility`.
    """
    if runtime not in ["jit", "lite"]:
        fail('{}: runtime = "{}" is not available. The choices are: "lite", "jit".'.format(name, runtime))
    if not (registry or models or srcs or deps):
        fail("{}: nothing says what this runtime is for. Set `registry` or `models`.".format(name))
    helper = helper_attrs(kwargs)
    registries = [registry] if registry else []
    if models:
        pt_op_registry(name = name + "_registry", models = models, **helper)
        registries.append(name + "_registry")
    plan(
        name = name + "_plan",
        srcs = srcs,
        copts = copts,
        jit = runtime == "jit",
        library = name,
        out = name + "_plan.json",
        registries = registries,
        deps = deps + ([Label("//runtime/c")] if type(exports) == "list" and "c" in exports else []),
        **helper
    )
    plan_handle(
        name = name + "_plan_handle",
        plan = name + "_plan",
        **helper_attrs(kwargs, visibility = [Label("//rules/private/runtime:__pkg__")])
    )
    pt_runtime(
        name = name,
        exports = exports,
        linkopts = linkopts,
        plan = name + "_plan",
        plan_handle = str(native.package_relative_label(name + "_plan_handle")),
        **kwargs
    )
