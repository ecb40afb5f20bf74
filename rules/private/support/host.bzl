"""Makes wildcards skip our targets where the pinned tools cannot run."""

visibility(["//rules/...", "//runtime/..."])

# For `target_compatible_with`, which Bazel checks before it resolves a toolchain or downloads one.
SUPPORTED_HOST = select({
    Label("//toolchains/private:has_supported_host"): [],
    "//conditions:default": [Label("//toolchains/private:an_x86_64_linux_machine_to_build_on")],
})

def on_supported_hosts(declare):
    """Wraps a public rule or macro, so that its targets need SUPPORTED_HOST."""

    def macro(name, *args, target_compatible_with = None, **kwargs):
        kwargs["target_compatible_with"] = (target_compatible_with or []) + SUPPORTED_HOST
        if args:
            declare(name, *args, **kwargs)
        else:
            declare(name = name, **kwargs)

    return macro
