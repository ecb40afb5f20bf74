"""Scans C++ for what it needs, and selects from needs. Registries and libraries both do."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//rules/private/runtime:cc.bzl", "archive_of", "libraries_of")
load(":providers.bzl", "PtLibraryInfo", "PtRegistryInfo")
load(":tool.bzl", "add_settings", "display_name", "label_name", "run_step", "step_args")
load(":unoptimised.bzl", "UnoptimisedInfo")

visibility("//rules/...")

def scan(ctx, name, source, whole, lazy = [], unoptimised = []):
    """Declares the scan of compiled code.

    Args:
      ctx: the rule's context.
      name: the result's name, unique in the target.
      source: what messages call the code.
      whole: objects and archives that are always linked.
      lazy: archives whose members are linked only when referred to.
      unoptimised: pairs of an archive and the objects of its sources, compiled without optimisation.

    Returns:
      A file of needs.
    """
    needs = ctx.actions.declare_file("{}_needs/{}.json".format(ctx.label.name, name))
    args = step_args(ctx).add("--source", source).add("--out", needs)
    args.add_all("--whole", whole).add_all("--lazy", lazy)
    for archive, objects in unoptimised:
        args.add_all("--unoptimised", [archive] + list(objects))
    copies = [file for _, objects in unoptimised for file in objects]
    run_step(ctx, "scan", args, depset(whole + lazy + copies), [needs], "Scanning {} for operators".format(source))
    return needs

def _scan_library(ctx, number, target):
    whole, lazy = [], []
    for library in libraries_of(target[CcInfo].linking_context):
        archive = archive_of(library)
        files = [archive] if archive else library.pic_objects or library.objects or [library.dynamic_library]
        (whole if library.alwayslink or library.dynamic_library in files else lazy).extend([f for f in files if f])
    copies = target[UnoptimisedInfo].copies.to_list() if UnoptimisedInfo in target else []
    return scan(ctx, "dep_{}".format(number), label_name(target.label), whole, lazy, [pair for pair in copies if pair[0] in whole])

def _rewrite(ctx, step, needs, message):
    out = ctx.actions.declare_file("{}_needs/{}.json".format(ctx.label.name, step))
    run_step(ctx, step, step_args(ctx).add_all("--needs", needs).add("--out", out), needs, [out], message)
    return depset([out])

def _summarise(ctx, own, registries):
    """Without this, each registry of a long chain would load the needs of all those below it."""
    needs = depset(own, transitive = [registry.summary for registry in registries])
    return _rewrite(ctx, "summarise", needs, "Merging the needs of %{label}") if registries else needs

def gather(ctx, deps, own, graphs = [], training = False):
    """Merges a target's own needs with those of registries and C++ libraries.

    Args:
      ctx: the rule's context.
      deps: registries, and libraries to scan.
      own: a list of files of needs.
      graphs: a list of its own dependency graphs.
      training: whether all of these are trained.

    Returns:
      A PtRegistryInfo.
    """
    for dep in deps:
        if PtLibraryInfo in dep:
            fail("{} is a runtime, and a binary holds only one. Depend on its registry instead.".format(dep.label))
    registries = [dep[PtRegistryInfo] for dep in deps if PtRegistryInfo in dep]
    libraries = [dep for dep in deps if PtRegistryInfo not in dep]
    scans = [_scan_library(ctx, number, dep) for number, dep in enumerate(libraries)]
    needs = depset(own + scans, transitive = [registry.needs for registry in registries])
    if training:
        needs = _rewrite(ctx, "train", needs, "Marking the needs of %{label} for training")
    return PtRegistryInfo(
        cc_info = cc_common.merge_cc_infos(
            direct_cc_infos = [dep[CcInfo] for dep in libraries],
            cc_infos = [registry.cc_info for registry in registries],
        ),
        graphs = depset(graphs, transitive = [registry.graphs for registry in registries]),
        needs = needs,
        summary = needs if training else _summarise(ctx, own + scans, registries),
        training = training or any([registry.training for registry in registries]),
    )

def _graph_arguments(file):
    return ["--graph", file.path, display_name(file)]

def select_needs(ctx, needs, graphs, selection, plan, final, jit = False):
    """Declares the selection.

    Args:
      ctx: the context of a rule that has SETTING_ATTRS.
      needs: a depset of files of needs.
      graphs: a depset of dependency graphs.
      selection: the YAML to write.
      plan: the JSON to write.
      final: whether nothing more will be linked, so that custom operators must be defined by now.
      jit: whether the runtime has the full TorchScript interpreter.
    """
    args = step_args(ctx).add_all("--needs", needs).add("--selection", selection).add("--plan", plan)
    args.add_all(["--final"] if final else []).add_all(["--jit"] if jit else [])
    args.add_all(graphs, map_each = _graph_arguments)
    add_settings(ctx, args)
    run_step(ctx, "select", args, depset(transitive = [needs, graphs]), [selection, plan], "Selecting operators for %{label}")
