"""Stands where a toolchain would, and says why there is none."""

# Loaded by @pt_android_ndk.
visibility("public")

def _unavailable_toolchain_impl(ctx):
    fail("\n" + ctx.attr.message)

unavailable_toolchain = rule(
    implementation = _unavailable_toolchain_impl,
    attrs = {"message": attr.string(mandatory = True)},
)
