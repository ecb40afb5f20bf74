"""The user's Android NDK, or toolchains that say what is wrong with it."""

load("//toolchains:platforms.bzl", "platforms_of")

visibility("private")

_SETTING = "ANDROID_NDK_HOME"
_OLDEST_RELEASE = 26

_UNAVAILABLE = """\
load("@rules_pytorch_mobile//toolchains/private:unavailable.bzl", "unavailable_toolchain")

[
    unavailable_toolchain(name = cpu, message = {message}, visibility = ["//visibility:public"])
    for cpu in {architectures}
]

exports_files(["status.bzl"])

filegroup(name = "notices", visibility = ["//visibility:public"])
"""

def _prebuilt(repository_ctx):
    """The folder of the NDK's compiler. A Mac's is for Apple silicon too, whatever its name says."""
    return "toolchains/llvm/prebuilt/{}-x86_64".format("darwin" if repository_ctx.os.name == "mac os x" else "linux")

def _release(properties):
    for line in properties.splitlines():
        key, _, value = line.partition("=")
        major = value.strip().split(".")[0]
        if key.strip() == "Pkg.Revision" and major.isdigit():
            return int(major)
    return None

def _api_levels(repository_ctx, home):
    """Those that every ABI has libraries for, in order."""
    libraries = repository_ctx.path(home).get_child(_prebuilt(repository_ctx), "sysroot", "usr", "lib")
    folders = [libraries.get_child(entry["library_triple"]) for entry in platforms_of("android").values()]

    # Bazel cannot recover when a folder that it watches is deleted, as an old NDK is.
    names = [file.basename for file in folders[0].readdir(watch = "no")] if folders[0].exists else []
    return sorted([
        int(name)
        for name in names
        if name.isdigit() and all([folder.get_child(name, "libc.so").exists for folder in folders])
    ])

def _problem(repository_ctx, home):
    if not home:
        return "is not set"
    if not home.startswith("/"):
        return "is {}, which is not an absolute path".format(home)
    properties = repository_ctx.path(home).get_child("source.properties")
    repository_ctx.watch(properties)
    release = _release(repository_ctx.read(properties)) if properties.exists else None
    if release == None:
        return "is {}, which has no source.properties with a Pkg.Revision".format(home)
    if release < _OLDEST_RELEASE:
        return "is {}, which holds r{}".format(home, release)
    clang = repository_ctx.path(home).get_child(_prebuilt(repository_ctx), "bin", "clang")
    repository_ctx.watch(clang)
    if not clang.exists:
        return "is {}, which has no {}/bin/clang".format(home, _prebuilt(repository_ctx))
    if not _api_levels(repository_ctx, home):
        return "is {}, which lacks libraries in {}/sysroot".format(home, _prebuilt(repository_ctx))
    return None

def _write_status(repository_ctx, message, api_levels):
    text = "PROBLEM = {}\nAPI_LEVELS = {}\n".format(repr(message), api_levels)
    repository_ctx.file("status.bzl", text, executable = False)

def _android_ndk_impl(repository_ctx):
    home = repository_ctx.getenv(_SETTING)
    problem = _problem(repository_ctx, home)
    if problem:
        # Failing here would print the message three times, each under a stack trace.
        message = (
            "Building for Android needs the NDK, and {setting} {problem}.\n  Fix: install the " +
            "{system} NDK, r{oldest} or later (sdkmanager 'ndk;27.2.12479018'), and set {setting} " +
            "to its folder."
        ).format(setting = _SETTING, problem = problem, oldest = _OLDEST_RELEASE, system = "macOS" if repository_ctx.os.name == "mac os x" else "Linux")
        repository_ctx.file("BUILD.bazel", _UNAVAILABLE.format(architectures = platforms_of("android").keys(), message = repr(message)))
        _write_status(repository_ctx, message, [])
        return

    # Linked in, so that actions name the NDK by a relative path.
    for name in ["NOTICE", "bin", "lib", "sysroot"]:
        repository_ctx.symlink(repository_ctx.path(home).get_child(_prebuilt(repository_ctx), name), name)
    _write_status(repository_ctx, None, _api_levels(repository_ctx, home))
    repository_ctx.template("BUILD.bazel", Label("//toolchains/private:android_ndk.BUILD"), executable = False)

android_ndk = repository_rule(
    implementation = _android_ndk_impl,
    configure = True,
    doc = "C++ toolchains over the NDK at ANDROID_NDK_HOME.",
)
