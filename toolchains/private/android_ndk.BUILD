load("@rules_pytorch_mobile//toolchains/private:android.bzl", "android_cc_toolchain")

package(default_visibility = ["//visibility:public"])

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

android_cc_toolchain(
    name = "arm64",
    library_triple = "aarch64-linux-android",
    triple = "aarch64-linux-android",
)

android_cc_toolchain(
    name = "armv7",
    cpu_flags = [
        "-march=armv7-a",
        "-mfpu=neon",
        "-mthumb",
    ],
    library_triple = "arm-linux-androideabi",
    triple = "armv7a-linux-androideabi",
)

android_cc_toolchain(
    name = "x86_64",
    library_triple = "x86_64-linux-android",
    triple = "x86_64-linux-android",
)
