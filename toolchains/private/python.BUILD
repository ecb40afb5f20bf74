load("@rules_pytorch_mobile//toolchains/private:python_toolchain.bzl", "python_toolchain")

python_toolchain(
    name = "toolchain",
    files = ["lib/python311.zip"] + glob(
        [
            "bin/torch_shm_*",
            "lib/*.dylib",
            "lib/*.so*",
            "lib/python3.11/lib-dynload/*.so",
            "lib/python3.11/site-packages/**",
        ],
        allow_empty = True,
    ),
    interpreter = "bin/python3.11",
    visibility = ["//visibility:public"],
)
