load("@rules_pytorch_mobile//toolchains/private:python_toolchain.bzl", "python_toolchain")

python_toolchain(
    name = "toolchain",
    files = glob(
        [
            "bin/torch_shm_manager",
            "lib/*.so*",
            "lib/python3.11/lib-dynload/*.so",
            "lib/python3.11/site-packages/**",
            "lib/python311.zip",
        ],
        allow_empty = True,
    ),
    interpreter = "bin/python3.11",
    visibility = ["//visibility:public"],
)
