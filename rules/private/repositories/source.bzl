"""A source tree from third_party/sources.json, with our BUILD file in place of its own."""

load(":execute.bzl", "execute")
load(":mirrors.bzl", "DOWNLOADS", "download_from_debian", "read_table")

visibility("private")

_BAZEL_FILES = ["BUILD", "BUILD.bazel", "MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.*"]

def _pinned_source_impl(repository_ctx):
    name = repository_ctx.attr.pin
    source = read_table(repository_ctx, "sources")[name]
    archives = source["archives"]
    for archive, file in zip(archives, download_from_debian(repository_ctx, archives)):
        repository_ctx.extract(file, stripPrefix = archive["folder"])
    repository_ctx.delete(DOWNLOADS)

    names = [word for file in _BAZEL_FILES for word in ["-o", "-name", file]][1:]
    execute(repository_ctx, ["find", ".", "!", "-type", "d", "("] + names + [")", "-delete"])
    for patch in source.get("patches", []):
        repository_ctx.patch(Label("//third_party:patches/{}/{}".format(name, patch)), strip = 1)

    # Named by path, since with a label every edit of the file would unpack the source again.
    third_party = repository_ctx.path(Label("//third_party:sources.json")).dirname
    repository_ctx.symlink(third_party.get_child(name + ".BUILD"), "BUILD.bazel")

pinned_source = repository_rule(
    implementation = _pinned_source_impl,
    attrs = {"pin": attr.string(doc = "A key of third_party/sources.json.", mandatory = True)},
    doc = "Unpacks and patches a source, with third_party/<pin>.BUILD as its BUILD file.",
)
