"""Makes wildcards skip our targets where the pinned tools cannot run."""

visibility(["//rules/...", "//runtime/..."])

# For `target_compatible_with`, which Bazel checks before it resolves a toolchain or downloads one.
SUPPORTED_HOST = select({
    Label("//toolchains/private:has_no_host"): [Label("//toolchains/private:a_supported_machine_to_build_on")],
    "//conditions:default": [],
})

# For a target that runs a program. Only a Mac runs one for macOS, and nothing here one for iOS.
RUNS_IF_FOR_APPLE = select({
    Label("//toolchains/private:for_macos_on_linux"): [Label("@platforms//:incompatible")],
    Label("@platforms//os:ios"): [Label("@platforms//:incompatible")],
    "//conditions:default": [],
})

def on_supported_hosts(declare, more = []):
    """Wraps a public rule or macro, so that its targets need SUPPORTED_HOST and `more`."""

    def macro(name, *args, target_compatible_with = None, **kwargs):
        kwargs["target_compatible_with"] = (target_compatible_with or []) + SUPPORTED_HOST + more
        if args:
            declare(name, *args, **kwargs)
        else:
            declare(name = name, **kwargs)

    return macro
