"""The image decoder and scaler that the example uses."""

load("//rules/private/repositories:mirrors.bzl", "DOWNLOADS", "download_from_debian")

# WORKSPACE loads it.
visibility("//")

_PIN = {
    "folder": "libstb-0.0~git20241109.5c20573",
    "path": "pool/main/libs/libstb/libstb_0.0~git20241109.5c20573+ds.orig.tar.xz",
    "sha256": "a3a5820445a7dd063516bb542a5cd54ced8efc9c5a30bfbaae1bab6dec2c1a74",
}

def _stb_impl(repository_ctx):
    archive = download_from_debian(repository_ctx, [_PIN])[0]
    repository_ctx.extract(archive, stripPrefix = _PIN["folder"])
    repository_ctx.delete(DOWNLOADS)
    repository_ctx.template("BUILD.bazel", Label(":stb.BUILD"), executable = False)

stb = repository_rule(implementation = _stb_impl, doc = "Unpacks Debian's source of stb.")
