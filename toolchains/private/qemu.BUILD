load("@rules_pytorch_mobile//toolchains:platforms.bzl", "platforms_of")
load("@rules_pytorch_mobile//toolchains/private:emulator_toolchain.bzl", "emulator_toolchain")

package(default_visibility = ["//visibility:public"])

[
    emulator_toolchain(
        name = architecture,
        qemu = entry["qemu"],
        runtime = "@pt_sysroot_{}//:runtime".format(architecture),
    )
    for architecture, entry in platforms_of("linux").items()
    if "qemu" in entry
]
