"""Declares the repositories under Bzlmod."""

load(":declare.bzl", "declare_repositories")

visibility("//rules")

def _pt_impl(module_ctx):
    declare_repositories()
    return module_ctx.extension_metadata(reproducible = True)

pt = module_extension(
    implementation = _pt_impl,
    doc = "Declares the pinned sources and toolchains. Each downloads when a target needs it.",
)
