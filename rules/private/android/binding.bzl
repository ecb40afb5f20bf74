"""What the archive and the host's library share: a runtime under the JNI binding."""

load("//rules/private:library.bzl", "pt_selective_library")
load("//rules/private/support:helpers.bzl", "helper_attrs")
load("//rules/private/support:on_host.bzl", "on_host")
load("//rules/private/support:providers.bzl", "PtRegistryInfo")

visibility("private")

# The name that PyTorch's own archive gives it.
LIBRARY = "libpytorch_jni_lite.so"

BINDING_ATTRS = {
    # On the host, since an app may ask for the archive on a platform that has no C++ toolchain.
    "registry": attr.label(cfg = on_host, mandatory = True, providers = [PtRegistryInfo]),
    "_classes": attr.label(allow_single_file = True, default = "//runtime/android:classes"),
}

def binding_runtime(name, registry, kwargs):
    """Declares the runtime of the target `name`, whose common attributes are `kwargs`.

    Returns:
      The runtime's name.
    """
    pt_selective_library(
        name = name + "_runtime",
        registry = registry,
        deps = [Label("//runtime/android:binding")],
        exports = ["JNI_OnLoad", "Java_*"],
        linkopts = ["-Wl,-soname=" + LIBRARY],
        **helper_attrs(kwargs)
    )
    return name + "_runtime"

def check_registry(ctx):
    """Fails on a registry that the Java API cannot serve."""
    registry = ctx.attr.registry[0]
    if registry[PtRegistryInfo].training:
        fail((
            "{} is for training, and the Java API only runs inference.\n  Fix: give a registry " +
            "that has no `training = True` in it or in its deps. To train, use pt_selective_library."
        ).format(registry.label))
