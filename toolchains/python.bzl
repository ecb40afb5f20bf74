"""Runs Python on the pinned interpreters, in an action or as a program.

A toolchain of either type has the fields `interpreter`, a File, and `files`, a depset that holds it
and all that it loads. A script can import `ptmobile` and its own neighbours, if they are among its
inputs.
"""

load("@bazel_skylib//lib:paths.bzl", "paths")

visibility("//...")

CODEGEN_TOOLCHAIN = Label("//toolchains:codegen_type")
TORCH_TOOLCHAIN = Label("//toolchains:torch_type")

# No bytecode is written, and the user's packages stay out. So does the script's folder, which Python
# would find by following the script's link out of the sandbox: PYTHONPATH names it instead.
_FLAGS = "-BPs"
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}

def _import_path(main, root, imports):
    tools = paths.join(root, "tools")
    folder = paths.dirname(main) or "."

    # The modules of a package must not be importable by their bare names, such as `select`.
    in_package = (folder + "/").startswith(tools + "/")
    return depset(([] if in_package else [folder]) + [tools] + imports).to_list()

def run_python(
        ctx,
        toolchain,
        main,
        arguments,
        inputs,
        outputs,
        mnemonic,
        progress_message,
        execution_requirements = None,
        imports = []):
    """Declares an action that runs a script, with no shell and nothing from the host.

    Args:
      ctx: the context of a rule that lists `toolchain` in its `toolchains`.
      toolchain: CODEGEN_TOOLCHAIN or TORCH_TOOLCHAIN.
      main: the script, a File.
      arguments: a list of Args and strings.
      inputs: a depset of the files that it reads or imports.
      outputs: a list of the files that it writes.
      mnemonic: as for `ctx.actions.run`.
      progress_message: as for `ctx.actions.run`.
      execution_requirements: as for `ctx.actions.run`.
      imports: more folders to import from, as paths from the execution root.
    """
    python = ctx.toolchains[toolchain]
    path = _import_path(main.path, CODEGEN_TOOLCHAIN.workspace_root, imports)
    ctx.actions.run(
        executable = python.interpreter,
        arguments = [ctx.actions.args().add(_FLAGS).add(main)] + arguments,
        inputs = depset([main], transitive = [inputs, python.files]),
        outputs = outputs,
        env = _ENVIRONMENT | {"PYTHONPATH": ":".join(path)},
        execution_requirements = execution_requirements,
        mnemonic = mnemonic,
        progress_message = progress_message,
        toolchain = toolchain,
    )

def _python_program_impl(ctx):
    python = ctx.toolchains[ctx.attr._toolchain_type.label]
    repository = CODEGEN_TOOLCHAIN.workspace_name
    path = _import_path(ctx.file.main.short_path, "../" + repository if repository else "", [])
    launcher = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.expand_template(
        template = ctx.file._launcher,
        output = launcher,
        substitutions = {
            "%environment%": " ".join(["=".join(entry) for entry in _ENVIRONMENT.items()]),
            "%flags%": _FLAGS,
            "%interpreter%": python.interpreter.short_path,
            "%main%": ctx.file.main.short_path,
            "%path%": ":".join(["$root/" + folder for folder in path]),
            "%workspace%": ctx.workspace_name,
        },
        is_executable = True,
    )
    runfiles = ctx.runfiles(
        files = [ctx.file.main] + ctx.files.srcs + ctx.files.data,
        transitive_files = python.files,
    ).merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.srcs + ctx.attr.data])
    return [
        DefaultInfo(executable = launcher, runfiles = runfiles),
        RunEnvironmentInfo(environment = ctx.attr.env),
    ]

def _python_program(toolchain, test):
    return rule(
        implementation = _python_program_impl,
        attrs = {
            "data": attr.label_list(allow_files = True),
            "env": attr.string_dict(),
            "main": attr.label(allow_single_file = [".py"], mandatory = True),
            "srcs": attr.label_list(allow_files = True),
            "_launcher": attr.label(
                allow_single_file = True,
                default = "//toolchains/private:python_launcher.sh",
            ),
            "_toolchain_type": attr.label(default = toolchain),
        },
        executable = True,
        test = test,
        toolchains = [toolchain],
    )

# Two of each, because a rule fetches every toolchain that it lists.
_codegen_tool = _python_program(CODEGEN_TOOLCHAIN, test = False)
_codegen_test = _python_program(CODEGEN_TOOLCHAIN, test = True)
_torch_tool = _python_program(TORCH_TOOLCHAIN, test = False)
_torch_test = _python_program(TORCH_TOOLCHAIN, test = True)

def python_tool(name, main, srcs = [], data = [], args = [], torch = False, **kwargs):
    """A Python program for `bazel run`.

    Args:
      name: the target's name.
      main: the script.
      srcs: the files that it imports.
      data: the files that it reads.
      args: what `bazel run` passes first, with `$(rootpath)` expanded.
      torch: whether it needs the interpreter that has torch.
      **kwargs: common attributes.
    """
    tool = _torch_tool if torch else _codegen_tool
    tool(name = name, main = main, srcs = srcs, data = data, args = args, **kwargs)

def python_test(name, main, torch = False, **kwargs):
    """A Python program that passes by exiting with 0. It takes what `python_tool` does."""
    test = _torch_test if torch else _codegen_test
    test(name = name, main = main, **kwargs)
