"""pt_apple_framework: an .xcframework with the C API over a runtime for each platform."""

load("@pt_apple_sdks//:status.bzl", "PROBLEMS")
load("//rules/private:library.bzl", "pt_selective_library")
load("//rules/private/runtime:notices.bzl", "named_notices", "notices_folder")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:probe.bzl", "refuse", "skipped_for_want_of")
load("//rules/private/support:providers.bzl", "PtFrameworkInfo", "PtLibraryInfo")
load("//rules/private/support:tool.bzl", "TOOL_ATTRS", "run_step", "step_args")
load("//toolchains:platforms.bzl", "apple_platforms", "version_problem")
load("//toolchains:python.bzl", "CODEGEN_TOOLCHAIN")

visibility("//rules/...")

_APPLE = apple_platforms()
_PLATFORM = "//command_line_option:platforms"

# For each system, its flag, and the platform that says what the flag may be.
_MINIMUMS = {entry["os"]: str(Label("//toolchains:{}_minimum_os".format(entry["os"]))) for entry in _APPLE.values()}
_DEVICES = {entry["os"]: name for name, entry in _APPLE.items() if not entry["simulator"]}

# For each output group of a library, where a platform's file goes.
_GROUPS = {"report": "{}.html", "selection": "{}.yaml", "symbols": "{}.dylib"}

def _for_each_platform_impl(settings, attr):
    minimums = {flag: attr.minimum_os.get(os, settings[flag]) for os, flag in _MINIMUMS.items()}
    return {name: minimums | {_PLATFORM: [label]} for name, label in attr.platforms.items()}

_for_each_platform = transition(
    implementation = _for_each_platform_impl,
    inputs = _MINIMUMS.values(),
    outputs = _MINIMUMS.values() + [_PLATFORM],
)

def _link(ctx, folder, path, file):
    """The files of different platforms have one name, so each gets another here."""
    link = ctx.actions.declare_file("{}_{}/{}".format(ctx.label.name, folder, path))
    ctx.actions.symlink(output = link, target_file = file)
    return link

def _pack(ctx, folder, archive, libraries, notices):
    args = step_args(ctx).add_all("--out", [folder], expand_directories = False).add("--zip", archive)
    args.add(ctx.attr.module_name, format = "--name=%s").add(ctx.attr.version, format = "--version=%s")
    args.add_all([ctx.attr.bundle_id] if ctx.attr.bundle_id else [], format_each = "--bundle-id=%s")
    args.add_all("--libraries", libraries).add("--c-header", ctx.file._c_header).add("--cxx-header", ctx.file._cxx_header)
    for os, version in ctx.attr.minimum_os.items():
        args.add_all("--minimum-os", [os, version])
    for name, file in notices.items():
        args.add_all("--notice", [name, file])
    inputs = depset(libraries + notices.values() + [ctx.file._c_header, ctx.file._cxx_header])
    run_step(ctx, "framework", args, inputs, [folder, archive], "Writing the framework %{label}")

def _apple_framework_impl(ctx):
    outputs = [ctx.actions.declare_directory(ctx.label.name), ctx.outputs.archive]
    files = DefaultInfo(files = depset(outputs))
    if ctx.attr.problem:
        refuse(ctx, ctx.attr.problem, outputs, "PtFramework")
        return [files, OutputGroupInfo(**{x: files.files for x in _GROUPS.keys() + ["notices"]}), PtFrameworkInfo(libraries = {}, link_maps = {})]
    infos = {name: runtime[PtLibraryInfo] for name, runtime in ctx.split_attr.runtime.items()}
    libraries = {name: _link(ctx, "lib", name + ".dylib", info.stripped) for name, info in infos.items()}
    notices = {name: file for info in infos.values() for name, file in info.notices.items()} | named_notices(ctx.files.notices)
    _pack(ctx, outputs[0], outputs[1], libraries.values(), notices)
    groups = {
        group: depset([
            _link(ctx, group, path.format(name), runtime[OutputGroupInfo][group].to_list()[0])
            for name, runtime in ctx.split_attr.runtime.items()
        ])
        for group, path in _GROUPS.items()
    }
    return [
        files,
        OutputGroupInfo(notices = notices_folder(ctx, notices), **groups),
        PtFrameworkInfo(libraries = libraries, link_maps = {name: _link(ctx, "link", name + ".map", info.link_map) for name, info in infos.items()}),
    ]

_apple_framework = rule(
    implementation = _apple_framework_impl,
    attrs = TOOL_ATTRS | {
        "archive": attr.output(mandatory = True),
        "bundle_id": attr.string(),
        "minimum_os": attr.string_dict(),
        "module_name": attr.string(),
        "notices": attr.label_list(allow_files = True),
        "platforms": attr.string_dict(doc = "The label of each, by its name."),
        "problem": attr.string(doc = "Why there is no `runtime`."),
        "runtime": attr.label(cfg = _for_each_platform, providers = [PtLibraryInfo]),
        "version": attr.string(),
        "_c_header": attr.label(allow_single_file = True, default = "//runtime:ptmobile.h"),
        "_cxx_header": attr.label(allow_single_file = True, default = "//runtime:ptmobile.hpp"),
    },
    provides = [PtFrameworkInfo],
    toolchains = [CODEGEN_TOOLCHAIN],
)

def _labels(name, platforms):
    if type(platforms) != "list" or not platforms or [x for x in platforms if x not in _APPLE and ":" not in str(x)]:
        fail("{}: platforms is {}. Give a list of one or more of {}, or of labels of your own platforms.".format(name, repr(platforms), _APPLE.keys()))
    labels = [Label("//toolchains:" + x) if x in _APPLE else native.package_relative_label(x) for x in platforms]
    by_name = {label.name: str(label) for label in labels}
    if len(by_name) != len(labels):
        fail("{}: platforms is {}, and two of them have one name. Give each once.".format(name, repr(platforms)))
    return by_name

def _minimums(name, platforms, minimum_os):
    if minimum_os == None:
        return {}
    if type(minimum_os) != "dict":
        systems = {_APPLE[x]["os"] if x in _APPLE else None: None for x in platforms}.keys()
        if len(systems) != 1 or None in systems:
            fail('{}: minimum_os is {}, which does not say what system it is of. Write it as {{"ios": "15.0", "macos": "12.0"}}.'.format(name, repr(minimum_os)))
        minimum_os = {systems[0]: minimum_os}
    for os, version in minimum_os.items():
        problem = version_problem(_DEVICES[os], version) if os in _DEVICES else "names {}. The choices are {}".format(repr(os), _DEVICES.keys())
        if problem:
            fail("{}: minimum_os {}.".format(name, problem))
    return minimum_os

def _is_identifier(text):
    return type(text) == "string" and text.replace("_", "a").isalnum() and not text[0].isdigit()

def pt_apple_framework(
        name,
        registry,
        platforms = ["ios_arm64", "ios_sim_arm64"],
        minimum_os = None,
        module_name = None,
        bundle_id = None,
        version = "1.0",
        notices = [],
        **kwargs):
    """The folder `<name>`: a Swift package that holds [an `.xcframework`](apple.md) with the C API.

    `<name>.xcframework.zip` is the same framework, to publish. It builds for `platforms` whatever the
    target platform is, with Xcode's SDKs. Without those, wildcards skip it. Its output groups are
    those of `pt_selective_library`, with a file for each platform in all but `notices`.
    `pt_size_test` takes it as its `library`.

    Args:
      name: the target's name.
      registry: a `pt_op_registry`. Custom operators go in its `deps`.
      platforms: any of `"ios_arm64"`, `"ios_sim_arm64"` and `"macos_arm64"`, or the labels of the
        platforms that your own Apple toolchains are for.
      minimum_os: the oldest system to run on, as `"15.0"`, or as `{"ios": "15.0", "macos": "12.0"}`.
        The default is iOS 14.0 and macOS 11.0, the oldest that it can be.
      module_name: the name of the framework, which Swift imports. The default is `name`.
      bundle_id: its bundle identifier. The default is `ptmobile.` and then its name.
      version: its version, as up to three numbers with dots between.
      notices: the licences of your own linked code, to go beside those of PyTorch and its libraries.
      **kwargs: common attributes, such as `visibility`.
    """
    labels = _labels(name, platforms)
    module_name = module_name or name
    if not _is_identifier(module_name):
        fail("{}: Swift cannot import a module called {}. Set module_name to letters, digits and _, with no digit first.".format(name, repr(module_name)))
    pt_selective_library(
        name = name + "_runtime",
        registry = registry,
        exports = ["c"],
        linkopts = ["-Wl,-application_extension"],
        loaded_as = select({
            Label("@platforms//os:macos"): "{0}.framework/Versions/A/{0}".format(module_name),
            "//conditions:default": "{0}.framework/{0}".format(module_name),
        }),
        **helper_attrs(kwargs)
    )
    runtime, problem = name + "_runtime", None
    problems = [PROBLEMS[_APPLE[x]["sdk"]] for x in platforms if x in _APPLE and _APPLE[x]["sdk"] in PROBLEMS]
    if problems:
        runtime = select({Label(":uses_installed_sdks"): None, "//conditions:default": runtime})
        problem = select({Label(":uses_installed_sdks"): problems[0], "//conditions:default": ""})
        kwargs = skipped_for_want_of(Label(":xcode_with_its_sdks"), kwargs, Label(":probes_installed_sdks"))
    _apple_framework(
        name = name,
        archive = name + ".xcframework.zip",
        bundle_id = bundle_id,
        minimum_os = _minimums(name, platforms, minimum_os),
        module_name = module_name,
        notices = notices,
        platforms = labels,
        problem = problem,
        runtime = runtime,
        version = version,
        **kwargs
    )
