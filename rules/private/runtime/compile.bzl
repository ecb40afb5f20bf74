"""Generates and compiles PyTorch's part of a runtime: the shared core, and each selection.

Bazel learns a selection only when it has run, so sources come in folders, one for each set of
flags. An object's cache key holds its path, and its path holds the name of its target. So that all
runtimes share equal objects, one target here compiles them all: each library reaches it in a
configuration where the `plan` flag names that library's plan, and --experimental_output_paths=strip
takes the configuration out of the paths.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("//rules/private/support:providers.bzl", "PtObjectsInfo", "PtPlanInfo")
load("//rules/private/support:tool.bzl", "TOOL_ATTRS", "run_step", "step_args")
load("//third_party:flags.bzl", "BACKEND_FLAGS", "CLANG_SET_FLAGS", "COMMON_FLAGS", "CXX_FLAGS", "INSTRUCTION_SETS", "OWN_SETS", "TORCH_SETS")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")
load(":cc.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "cc_setup", "compile_sources", "whole_archive")
load(":prelude.bzl", "PRELUDE_PROVIDERS", "compile_torch")

visibility("//rules/...")

_COMPILER_FLAG = str(Label(":compiler"))
_PLAN_FLAG = str(Label(":plan"))

def _with_plan_impl(_, attr):
    # Only a testonly target may depend on a testonly plan, and only a testonly library on that
    # target. So there are two that compile, with the same output paths. A macro could not choose
    # between them, since it cannot see its package's default_testonly.
    return {_COMPILER_FLAG: Label(":selected_testonly" if attr.testonly else ":selected"), _PLAN_FLAG: attr.plan_handle}

with_plan = transition(implementation = _with_plan_impl, inputs = [], outputs = [_COMPILER_FLAG, _PLAN_FLAG])

# Back to the library's own configuration, where everything else is built once.
_without_plan = transition(
    implementation = lambda _, __: {_COMPILER_FLAG: Label(":selected"), _PLAN_FLAG: Label(":no_plan")},
    inputs = [],
    outputs = [_COMPILER_FLAG, _PLAN_FLAG],
)

def _plan_handle_impl(ctx):
    return [ctx.attr.plan[0][PtPlanInfo] if ctx.attr.plan else PtPlanInfo(plan = None, sections = [])]

plan_handle = rule(
    doc = "What the `plan` flag points to.",
    implementation = _plan_handle_impl,
    attrs = {"plan": attr.label(cfg = _without_plan, providers = [PtPlanInfo])},
)

def _generate(ctx, name, extensions, args, inputs):
    folders = {}
    for flag_set, extension in extensions.items():
        folder = ctx.actions.declare_directory("{}/{}.{}".format(name, flag_set, extension))
        args.add_all("--folder", [flag_set, folder], expand_directories = False)
        folders[flag_set] = folder
    run_step(ctx, "generate", args, depset(inputs), folders.values(), "Generating the runtime's {} sources".format(name))
    return folders

def _compile_sets(cc, prelude, name, folders, sets, contexts = [], headers = {}):
    return [
        compile_torch(cc, prelude, "{}_{}".format(name, key), [folders[key]], key, contexts, private_hdrs = headers.get(key, []))
        for key in sets
    ]

def _core_impl(ctx):
    cc = cc_setup(ctx)
    folders = _generate(ctx, "core", {key: "cpp" for key in TORCH_SETS | OWN_SETS}, step_args(ctx), ctx.files._index_inputs)
    outputs = _compile_sets(cc, ctx.attr.prelude, "core", folders, TORCH_SETS)
    outputs += _compile_sets(cc, ctx.attr.prelude, "core", folders, OWN_SETS, [ctx.attr.own[CcInfo].compilation_context])
    archive = whole_archive(cc, "pytorch_core", cc_common.merge_compilation_outputs(compilation_outputs = outputs))
    context = cc_common.create_linking_context(
        linker_inputs = depset([cc_common.create_linker_input(owner = ctx.label, libraries = depset([archive]))]),
    )
    contexts = [context] + [dep[CcInfo].linking_context for dep in ctx.attr.deps]
    return [CcInfo(linking_context = cc_common.merge_linking_contexts(linking_contexts = contexts))]

core = rule(
    doc = "What every runtime holds, and no selection or build setting changes.",
    implementation = _core_impl,
    attrs = CC_ATTRS | TOOL_ATTRS | {
        "deps": attr.label_list(providers = [CcInfo]),
        "own": attr.label(mandatory = True, providers = [CcInfo]),
        "prelude": attr.label(mandatory = True, providers = PRELUDE_PROVIDERS),
        "_index_inputs": attr.label(default = "//third_party/pytorch:index_inputs"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
)

def _backend_sets(ctx, architecture):
    """For each set of flags: its files' extension, its flags and the library that it is for."""
    sets = {}
    for library, prefix in [("xnnpack", "backend"), ("qnnpack", "qnnpack")]:
        if getattr(ctx.attr, "_" + library)[BuildSettingInfo].value:
            sets[prefix] = ("c", [], library)
            sets[prefix + "_cxx"] = ("cpp", CXX_FLAGS, library)
    if "qnnpack" in sets:
        sets["qnnpack_assembly"] = ("S", [], "qnnpack")
    if "backend" in sets:
        for name, flags in INSTRUCTION_SETS[architecture].items():
            sets[name] = ("S" if name == "assembly" else "c", flags, "xnnpack")
    return sets

def _selected_impl(ctx):
    plan, sections = ctx.attr._plan[PtPlanInfo].plan, ctx.attr._plan[PtPlanInfo].sections
    if not plan:
        return []
    cc = cc_setup(ctx)
    backends = _backend_sets(ctx, cc.architecture)
    args = step_args(ctx)
    args.add("--plan", plan).add("--catalog", ctx.file.catalog).add("--architecture", cc.architecture)
    derivatives = [ctx.file.derivatives] if "training" in sections else []
    args.add_all("--derivatives", derivatives)

    # Initialisers run in the order of linking, and the compiler's declarations must come last.
    extra = {name: name for name in sections} | ({"declarations": "jit"} if "jit" in sections else {})
    extensions = {key: "cpp" for key in TORCH_SETS.keys() + OWN_SETS.keys() + ["operators"] + extra.keys()}
    extensions |= {key: value[0] for key, value in backends.items()}
    folders = _generate(ctx, "selected", extensions, args, [plan, ctx.file.catalog] + derivatives)

    outputs = _compile_sets(cc, ctx.attr.prelude[0], "selected", folders, TORCH_SETS, headers = {key: [ctx.file._skip] for key in ["size", "vector"]})
    own = [getattr(ctx.attr, name)[0][CcInfo].compilation_context for name in ["own"] + sections]
    outputs += _compile_sets(cc, ctx.attr.prelude[0], "selected", folders, OWN_SETS, own)
    outputs.append(compile_torch(cc, ctx.attr.prelude[0], "selected_operators", [folders["operators"]], "size", private_hdrs = [ctx.file._entry_points]))
    for key, (_, flags, library) in backends.items():
        context = getattr(ctx.attr, library)[0][CcInfo].compilation_context
        tuning = CLANG_SET_FLAGS.get(key, []) if cc.clang else []
        outputs.append(compile_sources(cc, "selected_" + key, [folders[key]], COMMON_FLAGS + BACKEND_FLAGS[cc.architecture] + flags + tuning, [context]))
    for key, section in extra.items():
        contexts = own if key == "declarations" else [getattr(ctx.attr, section)[0][CcInfo].compilation_context]
        outputs.append(compile_torch(cc, ctx.attr.prelude[0], "selected_" + key, [folders[key]], "size", contexts))
    return [PtObjectsInfo(outputs = cc_common.merge_compilation_outputs(compilation_outputs = outputs))]

selected = rule(
    doc = "The objects of the runtime whose plan the `plan` flag names.",
    implementation = _selected_impl,
    attrs = CC_ATTRS | TOOL_ATTRS | {
        "catalog": attr.label(allow_single_file = True, cfg = _without_plan, mandatory = True),
        "derivatives": attr.label(allow_single_file = True, cfg = _without_plan, mandatory = True),
        "jit": attr.label(cfg = _without_plan, mandatory = True, providers = [CcInfo]),
        "own": attr.label(cfg = _without_plan, mandatory = True, providers = [CcInfo]),
        "prelude": attr.label(cfg = _without_plan, mandatory = True, providers = PRELUDE_PROVIDERS),
        "qnnpack": attr.label(cfg = _without_plan, mandatory = True, providers = [CcInfo]),
        "training": attr.label(cfg = _without_plan, mandatory = True, providers = [CcInfo]),
        "xnnpack": attr.label(cfg = _without_plan, mandatory = True, providers = [CcInfo]),
        "_entry_points": attr.label(allow_single_file = True, default = "//runtime:stubs/entry_points.h"),
        "_plan": attr.label(default = "//rules/private/runtime:plan", providers = [PtPlanInfo]),
        "_qnnpack": attr.label(default = "//rules:qnnpack"),
        "_skip": attr.label(allow_single_file = True, default = "//runtime:stubs/skip.h"),
        "_xnnpack": attr.label(default = "//rules:xnnpack"),
    },
    fragments = ["cpp"],
    toolchains = CC_TOOLCHAINS + [CODEGEN_TOOLCHAIN],
)
