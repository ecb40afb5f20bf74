"""A source tree from a sources.json in third_party/, with our BUILD file in place of its own."""

load(":execute.bzl", "execute")
load(":mirrors.bzl", "DOWNLOADS", "download_from_debian")

visibility("private")

_BAZEL_FILES = ["BUILD", "BUILD.bazel", "MODULE.bazel", "REPO.bazel", "WORKSPACE", "WORKSPACE.*"]

def _pinned_source_impl(repository_ctx):
    name, table = repository_ctx.attr.pin, repository_ctx.attr.table
    source = json.decode(repository_ctx.read(table))[name]
    archives = source["archives"]
    for archive, file in zip(archives, download_from_debian(repository_ctx, archives)):
        repository_ctx.extract(file, stripPrefix = archive["folder"])
    repository_ctx.delete(DOWNLOADS)

    names = [word for file in _BAZEL_FILES for word in ["-o", "-name", file]][1:]
    execute(repository_ctx, ["find", ".", "!", "-type", "d", "("] + names + [")", "-delete"])
    for patch in source.get("patches", []):
        repository_ctx.patch(table.same_package_label("patches/" + patch), strip = 1)

    # Named by path, since with a label every edit of the file would unpack the source again.
    repository_ctx.symlink(repository_ctx.path(table).dirname.get_child(name + ".BUILD"), "BUILD.bazel")

pinned_source = repository_rule(
    implementation = _pinned_source_impl,
    attrs = {
        "pin": attr.string(doc = "A key of the table.", mandatory = True),
        "table": attr.label(doc = "A sources.json.", mandatory = True),
    },
    doc = "Unpacks and patches a source, with the <pin>.BUILD beside the table as its BUILD file.",
)
