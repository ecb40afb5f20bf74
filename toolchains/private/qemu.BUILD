load("@rules_pytorch_mobile//toolchains/private:emulator_toolchain.bzl", "emulator_toolchain")

package(default_visibility = ["//visibility:public"])

emulator_toolchain(
    name = "arm64",
    qemu = "usr/bin/qemu-aarch64-static",
    runtime = "@pt_sysroot_arm64//:runtime",
)

emulator_toolchain(
    name = "armv7",
    qemu = "usr/bin/qemu-arm-static",
    runtime = "@pt_sysroot_armv7//:runtime",
)
