"""Repositories made of the environments in third_party/conda.json.

Packages are unpacked as they are. An installer would write the folder's path into their files, and
then no two machines would share a cache entry.
"""

load("//toolchains:platforms.bzl", "HOST", "OTHER_HOSTS")
load(":execute.bzl", "execute")
load(":mirrors.bzl", "DOWNLOADS", "download_from_conda", "read_table")
load(":requirements.bzl", "PIP_INSTALL")

visibility("//tests/exported")

_PIN = attr.string(doc = "A key of third_party/conda.json.", mandatory = True)

def unpack(repository_ctx, noarch_folder = "", entry = None):
    """Unpacks the environment that the attribute `pin` names.

    Args:
      repository_ctx: the context of a repository rule.
      noarch_folder: where the packages that suit every architecture go.
      entry: an entry of another table, to unpack in its place.
    """
    packages = (entry or read_table(repository_ctx, "conda")[repository_ctx.attr.pin])["packages"]
    pins = [{"path": path, "sha256": sha256} for path, sha256 in packages.items()]
    for path, archive in zip(packages, download_from_conda(repository_ctx, pins)):
        if archive.endswith(".conda"):
            # A zip file around the archive proper. Bazel tells formats by their names.
            repository_ctx.symlink(archive, archive + ".zip")
            repository_ctx.extract(archive + ".zip", output = DOWNLOADS)
            stem = archive.split("/")[-1].removesuffix(".conda")
            archive = "{}/pkg-{}.tar.zst".format(DOWNLOADS, stem)
        repository_ctx.extract(archive, output = noarch_folder if path.startswith("noarch/") else "")
    for unused in [DOWNLOADS, "include", "info", "man", "share"]:
        repository_ctx.delete(unused)

def _conda_clang_impl(repository_ctx):
    unpack(repository_ctx)

    # LLVM's programs choose what to do by the name that they are called by.
    for tool in ["clang", "llvm-ar", "llvm-cxxfilt", "llvm-nm", "llvm-objcopy", "llvm-objdump", "llvm-readelf", "llvm-strip"]:
        repository_ctx.symlink("bin/{}-19".format(tool), "bin/" + tool)
    repository_ctx.template("BUILD.bazel", Label("//toolchains/private:clang.BUILD"), executable = False)

conda_clang = repository_rule(
    implementation = _conda_clang_impl,
    attrs = {"pin": _PIN},
    doc = "Clang, lld and LLVM's binary tools, with the C++ toolchains for Linux.",
)

def _conda_sanitizers_impl(repository_ctx):
    unpack(repository_ctx)
    repository_ctx.template("BUILD.bazel", Label("//toolchains/private:sanitizers.BUILD"), executable = False)

conda_sanitizers = repository_rule(
    implementation = _conda_sanitizers_impl,
    attrs = {"pin": _PIN},
    doc = "compiler-rt, which has the libraries of clang's sanitizers.",
)

def _conda_jdk_impl(repository_ctx):
    unpack(repository_ctx)
    for unused in ["jmods", "legal", "lib/fonts", "lib/src.zip", "man"]:
        repository_ctx.delete("lib/jvm/" + unused)
    repository_ctx.template("BUILD.bazel", Label("//toolchains/private:jdk.BUILD"), executable = False)

conda_jdk = repository_rule(
    implementation = _conda_jdk_impl,
    attrs = {"pin": _PIN},
    doc = "OpenJDK, without the libraries of its graphics and sound.",
)

def _this_machine(repository_ctx):
    system = repository_ctx.os
    return ([name for name, x in OTHER_HOSTS.items() if (x["os"], x["arch"]) == (system.name, system.arch)] + [HOST])[0]

def _install_wheels(repository_ctx, entry):
    lines = ["{} --hash=sha256:{}\n".format(*item) for item in entry["packages"].items()]
    repository_ctx.file("wheels.txt", "".join(lines), executable = False)
    repository_ctx.report_progress("Installing PyTorch's wheels")
    options = ["--platform=" + tag for tag in entry["wheels"]] + ["--target=lib/python3.11/site-packages", "-r", "wheels.txt"]
    execute(repository_ctx, PIP_INSTALL + options, timeout = 3600)
    repository_ctx.delete("lib/python3.11/site-packages/bin")

def _conda_python_impl(repository_ctx):
    host, machine = repository_ctx.attr.host, _this_machine(repository_ctx)
    interpreter, imports = "bin/python3.11", repository_ctx.attr.precompile_imports
    if host != machine:
        # It is for a remote worker. Bytecode is the same everywhere, but its packages cannot be imported.
        interpreter = repository_ctx.path(Label("@pt_python{}//:{}".format("" if machine == HOST else "_" + machine, interpreter)))
        imports = ["sys"] if imports else []

    # A package of plain Python has site-packages at its top.
    table = read_table(repository_ctx, "hosts") if host != HOST else {}
    unpack(repository_ctx, noarch_folder = "lib/python3.11", entry = table.get("python_" + host))
    if table and repository_ctx.attr.pin != "python":
        _install_wheels(repository_ctx, table["{}_{}".format(repository_ctx.attr.pin, host)])
    repository_ctx.report_progress("Precompiling Python modules")
    script = repository_ctx.path(Label(":pack_python.py"))
    execute(repository_ctx, ["env", "-i", "PYTHONHASHSEED=0", interpreter, "-BPs", script] + imports)
    repository_ctx.watch(Label(":pack_python.py"))
    repository_ctx.template("BUILD.bazel", Label("//toolchains/private:python.BUILD"), executable = False)

conda_python = repository_rule(
    implementation = _conda_python_impl,
    attrs = {
        "host": attr.string(default = HOST, doc = "What it runs on. Other hosts' pins are in third_party/hosts.json."),
        "pin": _PIN,
        "precompile_imports": attr.string_list(
            doc = "Precompile only what these modules import, rather than all of site-packages.",
        ),
    },
    doc = "A Python interpreter and its packages, trimmed for use in a sandbox.",
)
