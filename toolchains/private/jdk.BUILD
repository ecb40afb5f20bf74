load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_pytorch_mobile//toolchains/private:jdk_toolchain.bzl", "jdk_toolchain")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "java",
    srcs = ["lib/jvm/bin/java"],
)

filegroup(
    name = "files",
    srcs = [
        "lib/jvm/bin/java",
        "lib/jvm/bin/javac",
    ] + glob([
        "lib/*.so*",
        "lib/jvm/conf/**",
        "lib/jvm/lib/**",
    ]),
)

jdk_toolchain(
    name = "toolchain",
    files = ":files",
    javac = "lib/jvm/bin/javac",
)

# The same for every processor. Android's is in the NDK.
cc_library(
    name = "jni",
    hdrs = [
        "lib/jvm/include/jni.h",
        "lib/jvm/include/linux/jni_md.h",
    ],
    includes = [
        "lib/jvm/include",
        "lib/jvm/include/linux",
    ],
)
