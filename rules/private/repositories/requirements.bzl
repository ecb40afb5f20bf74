"""Installs the Python packages of users' requirements files, once for each file."""

visibility("private")

_BUILD = """\
filegroup(
    name = "packages",
    srcs = glob(["site/**"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

# Only wheels, so that no code runs, and only those listed, so that a file can leave torch out.
PIP_INSTALL = ["python3", "-m", "pip", "install"] + [
    "--disable-pip-version-check",
    "--no-compile",
    "--no-deps",
    "--no-input",
    "--no-user",
    "--only-binary=:all:",
    "--python-version=3.11",
    "--quiet",
    "--require-hashes",
]

def _remove_unneeded(repository_ctx):
    """Removes the launchers of programs, and the records of them, which hold paths of this machine."""
    site = repository_ctx.path("site")
    repository_ctx.delete(site.get_child("bin"))
    for entry in site.readdir(watch = "no") if site.exists else []:
        if entry.basename.endswith(".dist-info"):
            repository_ctx.delete(entry.get_child("RECORD"))
            repository_ctx.delete(entry.get_child("direct_url.json"))

def _packages_impl(repository_ctx):
    lock = repository_ctx.attr.lock
    repository_ctx.watch(lock)
    repository_ctx.report_progress("Installing the packages of {}".format(lock.name))
    command = PIP_INSTALL + ["--target=site", "-r", repository_ctx.path(lock)]
    result = repository_ctx.execute(command, timeout = 3600)
    if result.return_code:
        fail((
            "{}: pip cannot install it:\n{}\n  Fix: pin each package with == and the hashes of " +
            "its wheels, as `uv pip compile --generate-hashes` does, and install pip for " +
            "python3."
        ).format(repository_ctx.path(lock), result.stderr.strip()))
    _remove_unneeded(repository_ctx)
    repository_ctx.file("BUILD.bazel", _BUILD, executable = False)

_packages = repository_rule(
    implementation = _packages_impl,
    attrs = {"lock": attr.label(mandatory = True)},
    doc = "The packages of one file, in the folder `site`. pip's own settings choose the index.",
)

def _table_impl(repository_ctx):
    entries = ["    {}: Label({}),\n".format(repr(lock), repr(packages)) for lock, packages in repository_ctx.attr.packages.items()]
    repository_ctx.file("packages.bzl", "PACKAGES = {\n" + "".join(entries) + "}\n", executable = False)
    repository_ctx.file("BUILD.bazel", 'exports_files(["packages.bzl"])\n', executable = False)

_table = repository_rule(
    implementation = _table_impl,
    attrs = {"packages": attr.string_dict()},
    doc = "Tells `pt_export` which target holds the packages of each file. It downloads nothing.",
)

# buildifier: disable=unnamed-macro
def declare_requirements(locks):
    """Declares a repository for each requirements file, and the table of them all.

    Args:
      locks: the files, as Labels.
    """
    names = {lock: "pt_requirements_%x" % (hash(str(lock)) & 0xffffffff) for lock in locks}
    for lock, name in names.items():
        _packages(name = name, lock = lock)
    _table(name = "pt_requirements", packages = {str(lock): "@{}//:packages".format(name) for lock, name in names.items()})
