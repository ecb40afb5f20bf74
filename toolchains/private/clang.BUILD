load("@rules_pytorch_mobile//toolchains:platforms.bzl", "apple_platforms", "platforms_of")
load("@rules_pytorch_mobile//toolchains/private:apple.bzl", "apple_cc_toolchain")
load("@rules_pytorch_mobile//toolchains/private:linux.bzl", "linux_cc_toolchain")

package(default_visibility = ["//visibility:public"])

exports_files(glob(
    ["bin/llvm-*"],
    exclude = ["bin/*-19"],
))

# What every program in bin/ loads.
filegroup(
    name = "libraries",
    srcs = [
        "lib/libLLVM.so.19.1",
        "lib/libgcc_s.so.1",
        "lib/libiconv.so.2",
        "lib/libstdc++.so.6",
        "lib/libxml2.so.16",
        "lib/libz.so.1",
        "lib/libzstd.so.1",
    ] + glob(
        [
            "lib/libicudata.so.*",
            "lib/libicuuc.so.*",
        ],
        exclude = ["lib/*.so.*.*"],
    ),
)

filegroup(
    name = "driver",
    srcs = [
        "bin/clang",
        "lib/libclang-cpp.so.19.1",
        ":libraries",
    ],
)

filegroup(
    name = "headers",
    srcs = glob(
        ["lib/clang/19/include/*.h"],
        # For other processors, and for GPUs.
        exclude = ["lib/clang/19/include/" + pattern for pattern in [
            "__clang_cuda*",
            "__clang_hip*",
            "altivec.h",
            "hexagon*",
            "hlsl*",
            "htm*",
            "hvx*",
            "l*xintrin.h",
            "opencl*",
            "riscv*",
            "sifive*",
            "vecintrin.h",
            "velintrin*",
            "wasm*",
        ]],
    ),
)

[
    linux_cc_toolchain(
        name = architecture,
        cpu_flags = entry["cpu_flags"],
        sysroot = "@pt_sysroot_" + architecture,
        triple = entry["triple"],
    )
    for architecture, entry in platforms_of("linux").items()
]

[apple_cc_toolchain(name = name) for name in apple_platforms()]

# For tests that compile and link for Apple's systems themselves.
filegroup(
    name = "apple_tools",
    srcs = [
        "bin/ld64.lld",
        "bin/llvm-libtool-darwin-19",
        "bin/llvm-lipo-19",
        "bin/llvm-nm",
        "bin/llvm-objdump",
        "bin/llvm-strip",
        ":driver",
        ":headers",
    ],
)
