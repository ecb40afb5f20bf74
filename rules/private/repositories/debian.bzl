"""Repositories made of the binary packages in third_party/debian.json."""

load(":execute.bzl", "execute")
load(":mirrors.bzl", "DOWNLOADS", "download_from_debian", "read_table")

visibility("private")

def _unpack(repository_ctx, pins, **kwargs):
    members = DOWNLOADS + "/members"
    for package in download_from_debian(repository_ctx, pins):
        repository_ctx.extract(package, output = members)
        for member in repository_ctx.path(members).readdir():
            if member.basename.startswith("data.tar"):
                repository_ctx.extract(member, **kwargs)
        repository_ctx.delete(members)

def _debian_packages_impl(repository_ctx):
    pins = read_table(repository_ctx, "debian")["packages"][repository_ctx.attr.pin]
    _unpack(repository_ctx, pins)
    repository_ctx.delete(DOWNLOADS)
    if repository_ctx.attr.only:
        others = [word for file in repository_ctx.attr.only for word in ["!", "-path", "./" + file]]
        execute(repository_ctx, ["find", ".", "!", "-type", "d"] + others + ["-delete"])
    repository_ctx.template("BUILD.bazel", repository_ctx.attr.build_file, executable = False)

debian_packages = repository_rule(
    implementation = _debian_packages_impl,
    attrs = {
        "build_file": attr.label(mandatory = True),
        "only": attr.string_list(doc = "The files to keep, if not all."),
        "pin": attr.string(doc = "A key of the table's `packages`.", mandatory = True),
    },
    doc = "Unpacks a group of packages into one tree.",
)

def _debian_module_impl(repository_ctx):
    pin = read_table(repository_ctx, "debian")["modules"][repository_ctx.attr.pin]
    _unpack(repository_ctx, [pin], stripPrefix = pin["folder"])
    repository_ctx.delete(DOWNLOADS)

debian_module = repository_rule(
    implementation = _debian_module_impl,
    attrs = {"pin": attr.string(doc = "A key of the table's `modules`.", mandatory = True)},
    doc = "Unpacks a Bazel module that Debian packages.",
)
