"""pt_java_library: the archive's Java API and runtime, for a JVM on Linux."""

load("//rules/private/support:providers.bzl", "PtLibraryInfo")
load(":binding.bzl", "BINDING_ATTRS", "LIBRARY", "binding_runtime", "check_registry")

visibility("//rules/...")

def _java_library_impl(ctx):
    check_registry(ctx)
    runtime = ctx.attr.runtime
    ctx.actions.symlink(output = ctx.outputs.jar, target_file = ctx.file._classes)
    ctx.actions.symlink(output = ctx.outputs.library, target_file = runtime[PtLibraryInfo].stripped)
    files = [ctx.outputs.jar, ctx.outputs.library]
    groups = {group: runtime[OutputGroupInfo][group] for group in ["report", "selection", "symbols"]}
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)), OutputGroupInfo(**groups)]

_java_library = rule(
    implementation = _java_library_impl,
    attrs = BINDING_ATTRS | {
        "jar": attr.output(mandatory = True),
        "library": attr.output(mandatory = True),
        "runtime": attr.label(mandatory = True, providers = [PtLibraryInfo]),
    },
)

def pt_java_library(name, registry, **kwargs):
    """What `pt_android_archive` holds, for [a JVM on the build machine](android.md#on-the-host).

    Its outputs are `<name>.jar`, which is the archive's `classes.jar`, and
    `<name>/libpytorch_jni_lite.so`. Each is a label too. It needs no NDK, and its output groups are
    those of `pt_selective_library`.

    Args:
      name: the target's name.
      registry: a `pt_op_registry`, for inference. Custom operators go in its `deps`.
      **kwargs: common attributes, such as `visibility`.
    """
    _java_library(
        name = name,
        jar = name + ".jar",
        library = name + "/" + LIBRARY,
        registry = registry,
        runtime = binding_runtime(name, registry, kwargs),
        **kwargs
    )
