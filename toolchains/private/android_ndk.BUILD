load("@rules_pytorch_mobile//toolchains:platforms.bzl", "platforms_of")
load("@rules_pytorch_mobile//toolchains/private:android.bzl", "android_cc_toolchain")
load(":status.bzl", "API_LEVELS")

package(default_visibility = ["//visibility:public"])

exports_files(["status.bzl"])

# What the programs in bin/ load. Where these are, and whether there are any, varies by release.
filegroup(
    name = "libraries",
    srcs = glob(
        [
            "lib/*.so*",
            "lib/x86_64-unknown-linux-gnu/*.so*",
        ],
        allow_empty = True,
        exclude = ["lib/liblldb*"],
    ),
)

filegroup(
    name = "driver",
    srcs = [":libraries"] + glob(
        ["bin/clang*"],
        exclude = [
            "bin/clang-check*",
            "bin/clang-format*",
            "bin/clang-scan-deps*",
            "bin/clang-tidy*",
            "bin/clangd*",
        ],
    ),
)

filegroup(
    name = "headers",
    srcs = glob([
        "lib/clang/*/include/*.h",
        "sysroot/usr/include/**",
    ]),
)

# For what a library links statically: libc++, the unwinder, the compiler's helpers and start-up code.
filegroup(
    name = "notices",
    srcs = glob(
        [
            "NOTICE*",
            "sysroot/NOTICE*",
        ],
        allow_empty = True,
    ),
)

[
    android_cc_toolchain(
        name = architecture,
        api_levels = API_LEVELS,
        cpu_flags = entry["cpu_flags"],
        library_triple = entry["library_triple"],
        triple = entry["triple"],
    )
    for architecture, entry in platforms_of("android").items()
]
