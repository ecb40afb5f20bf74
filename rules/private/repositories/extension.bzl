"""Declares the repositories under Bzlmod."""

load(":declare.bzl", "declare_repositories")

visibility("//rules")

def _pt_impl(module_ctx):
    declare_repositories([tag.lock for module in module_ctx.modules for tag in module.tags.requirements])
    return module_ctx.extension_metadata(reproducible = True)

pt = module_extension(
    implementation = _pt_impl,
    doc = "Declares the pinned sources and toolchains. Each downloads when a target needs it.",
    tag_classes = {
        "requirements": tag_class(
            attrs = {"lock": attr.label(doc = "A requirements file with hashes.", mandatory = True)},
            doc = "Lets `pt_export` name a file in `requirements`.",
        ),
    },
)
