"""The newest PyTorch, in conda-forge's build, which needs no CUDA libraries."""

load("//rules/private/repositories:conda.bzl", "unpack")

visibility("private")

_BUILD = """\
load("@rules_pytorch_mobile//toolchains/private:python_toolchain.bzl", "python_toolchain")

python_toolchain(
    name = "toolchain",
    files = glob(["bin/torch_shm_*", "lib/**"], exclude = ["**/include/**", "**/test/**", "**/tests/**"]),
    interpreter = "bin/python3.13",
    visibility = ["//visibility:public"],
)
"""

def _newest_torch_impl(repository_ctx):
    unpack(repository_ctx, noarch_folder = "lib/python3.13")
    repository_ctx.file("BUILD.bazel", _BUILD, executable = False)

newest_torch = repository_rule(implementation = _newest_torch_impl, attrs = {"pin": attr.string(default = "newest_torch")})
