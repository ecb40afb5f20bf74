"""The user's JDK, for the hosts that have no pinned one."""

visibility("private")

_BUILD = """\
load("@rules_pytorch_mobile//toolchains/private:jdk_toolchain.bzl", "jdk_toolchain")

filegroup(name = "files", srcs = glob(["javac", "release"], allow_empty = True))

jdk_toolchain(name = "toolchain", files = ":files", javac = "javac", visibility = ["//visibility:public"])
"""

_UNAVAILABLE = """\
load("@rules_pytorch_mobile//toolchains/private:unavailable.bzl", "unavailable_toolchain")

unavailable_toolchain(name = "toolchain", message = {}, visibility = ["//visibility:public"])
"""

def _local_jdk_impl(repository_ctx):
    home = repository_ctx.getenv("JAVA_HOME", "")
    javac = repository_ctx.path(home).get_child("bin", "javac") if home.startswith("/") else None
    if not (javac and javac.exists):
        message = (
            "Compiling the Java API on this machine needs a JDK, and JAVA_HOME {}.\n  Fix: set it " +
            "to the folder of JDK 17 or later, such as the one in Android Studio."
        ).format("is {}, which has no bin/javac".format(home) if home else "is not set")
        repository_ctx.file("BUILD.bazel", _UNAVAILABLE.format(repr(message)), executable = False)
        return

    # javac finds the rest from its real path. `release` puts its version into the cache key.
    repository_ctx.symlink(javac, "javac")
    repository_ctx.symlink(repository_ctx.path(home).get_child("release"), "release")
    repository_ctx.file("BUILD.bazel", _BUILD, executable = False)

local_jdk = repository_rule(implementation = _local_jdk_impl, configure = True, doc = "The JDK at JAVA_HOME.")
