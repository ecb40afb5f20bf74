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

linux_cc_toolchain(
    name = "x86_64",
    sysroot = "@pt_sysroot_x86_64",
    triple = "x86_64-linux-gnu",
)

linux_cc_toolchain(
    name = "arm64",
    sysroot = "@pt_sysroot_arm64",
    triple = "aarch64-linux-gnu",
)

linux_cc_toolchain(
    name = "armv7",
    cpu_flags = [
        "-march=armv7-a",
        "-mfpu=neon",
        "-mfloat-abi=hard",
        "-mthumb",
    ],
    sysroot = "@pt_sysroot_armv7",
    triple = "arm-linux-gnueabihf",
)
