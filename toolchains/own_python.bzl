"""Lets a machine that has no pinned tools build with a Python of its own."""

load("//toolchains/private:python_toolchain.bzl", "python_toolchain")

visibility("public")

def pt_own_python(name, interpreter, exec_compatible_with, files = []):
    """Declares the toolchains that make a machine a host. Register all that are in the package.

    Args:
      name: the start of their names.
      interpreter: a program, or a script that starts one, which is Python 3.11 with the packages
        that docs/depending.md lists.
      exec_compatible_with: the constraints of the machines that it runs on.
      files: what else it reads, if that is in a repository.
    """
    python_toolchain(name = name, interpreter = interpreter, files = files, visibility = ["//visibility:public"])
    for suffix, toolchain, toolchain_type in [
        ("codegen", name, "//toolchains:codegen_type"),
        ("host", Label("//toolchains/private:other_host"), "//toolchains/private:host_type"),
        ("torch", name, "//toolchains:torch_type"),
    ]:
        native.toolchain(
            name = "{}_{}".format(name, suffix),
            exec_compatible_with = exec_compatible_with,
            toolchain = toolchain,
            toolchain_type = Label(toolchain_type),
        )
