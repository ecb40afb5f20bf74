"""Declares the repositories under WORKSPACE."""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")
load(":debian.bzl", "debian_module")
load(":declare.bzl", "declare_repositories")

visibility("//rules")

# buildifier: disable=unnamed-macro
def pt_repositories(requirements = []):
    """Declares what the rules depend on, and registers their toolchains.

    Nothing downloads until a target needs it. A `rules_cc`, `bazel_skylib`, `platforms` or
    `rules_license` that was declared before this call is kept, and a toolchain that was registered
    before it takes precedence.

    Args:
      requirements: the files that `pt_export` names in `requirements`, as `"@//:requirements.txt"`.
    """
    for module in ["bazel_skylib", "platforms", "rules_cc", "rules_license"]:
        maybe(debian_module, name = module, pin = module)
    declare_repositories([Label(lock) for lock in requirements])
    native.register_toolchains(str(Label("//toolchains/registered:all")))
