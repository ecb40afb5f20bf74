"""pt_mobile_model: a prepacked lite model from a torch.export or TorchScript file."""

load("//rules/private/support:providers.bzl", "PtCasesInfo", "PtExportedInfo")
load("//toolchains:python.bzl", "TORCH_TOOLCHAIN", "run_python")

visibility("//rules/...")

def _pt_mobile_model_impl(ctx):
    model = ctx.actions.declare_file(ctx.label.name + ".ptl")
    args = ctx.actions.args()
    args.add(model, format = "--out=%s")
    if not ctx.attr.optimize:
        args.add("--no-optimize")
    args.add_all(ctx.attr.preserved_methods, format_each = "--preserve=%s")
    args.add_all(ctx.files.inputs, format_each = "--input=%s")
    exported = [ctx.attr.src[PtExportedInfo].src] if PtExportedInfo in ctx.attr.src else []
    carried = [ctx.actions.declare_file(ctx.label.name + ".cases")] if exported or ctx.file.src.extension == "pt2" else []
    args.add_all(carried, format_each = "--cases-out=%s")
    args.add_all(exported, format_each = "--exported-from=%s")
    args.add("--", ctx.file.src.path)
    run_python(
        ctx,
        toolchain = TORCH_TOOLCHAIN,
        main = ctx.file._main,
        arguments = [args],
        inputs = depset([ctx.file.src] + ctx.files.inputs + ctx.files._converter),
        outputs = [model] + carried,
        mnemonic = "PtMobileModel",
        progress_message = "Converting %{label} for the lite interpreter",
    )
    return [DefaultInfo(files = depset([model]), runfiles = ctx.runfiles([model]))] + [PtCasesInfo(cases = file) for file in carried]

pt_mobile_model = rule(
    implementation = _pt_mobile_model_impl,
    attrs = {
        "inputs": attr.label_list(
            doc = """Calls on which the result must agree with `src`: JSON case files with the
`.npy` files that they refer to, or `.npy` files that are the arguments of one `forward` call. With
none, the example inputs of a `.pt2` or the model's bundled inputs are used.""",
            allow_files = [".json", ".npy"],
        ),
        "optimize": attr.bool(
            doc = """Whether to freeze the model, fold batch norm, and prepack its convolutions and
linear layers for XNNPACK. `False` only converts, and keeps every method and the training mode.""",
            default = True,
        ),
        "preserved_methods": attr.string_list(
            doc = """Methods to keep, besides `forward` and those that have bundled inputs.
Optimizing drops the others, and prints their names.""",
        ),
        "src": attr.label(
            doc = "A `.pt2` from `torch.export.save`, or a scripted or traced model from `torch.jit.save`.",
            allow_single_file = True,
            mandatory = True,
        ),
        "_converter": attr.label(default = "//tools/ptconvert"),
        "_main": attr.label(allow_single_file = True, default = "//tools/ptconvert:__main__.py"),
    },
    doc = """Turns a `torch.export` archive or a TorchScript model into `<name>.ptl`, prepacked for the lite interpreter.

The result keeps the model's extra files and bundled inputs. Where there are inputs, the build fails
unless both models give the same outputs. A model from a `.pt2` carries those inputs as
[its own cases](exporting.md). Only this rule and `pt_export` download the `torch` package.""",
    toolchains = [TORCH_TOOLCHAIN],
)
