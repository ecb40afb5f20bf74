"""pt_mobile_model: a prepacked lite model from a torch.export or TorchScript file."""

load("//rules/private/support:providers.bzl", "PtCasesInfo", "PtExportedInfo")
load("//toolchains:python.bzl", "TORCH_TOOLCHAIN", "run_python")

visibility("//rules/...")

def _check_quantization(ctx):
    attr = ctx.attr
    if attr.quantize not in ["", "dynamic_int8", "int8"]:
        fail('quantize = "{}" is not available. The choices are: "dynamic_int8", "int8".'.format(attr.quantize))
    if attr.quantize and not attr.optimize:
        fail("`quantize` works on the frozen model. Remove it, or remove `optimize = False`.")
    if attr.quantize == "int8" and not ctx.files.calibration:
        fail('quantize = "int8" needs real inputs in `calibration`. Give some, or use "dynamic_int8".')
    if attr.quantize != "int8" and attr.calibration:
        fail('Only quantize = "int8" uses `calibration`. Set that, or remove `calibration`.')
    if not attr.quantize and (attr.keep_float or attr.max_error):
        fail("`keep_float` and `max_error` apply to a quantized model. Set `quantize`, or remove them.")

def _pt_mobile_model_impl(ctx):
    _check_quantization(ctx)
    model = ctx.actions.declare_file(ctx.label.name + ".ptl")
    args = ctx.actions.args()
    args.add(model, format = "--out=%s")
    if not ctx.attr.optimize:
        args.add("--no-optimize")
    args.add_all(ctx.attr.preserved_methods, format_each = "--preserve=%s")
    args.add_all(ctx.files.inputs, format_each = "--input=%s")
    if ctx.attr.quantize:
        args.add(ctx.attr.quantize, format = "--quantize=%s")
    args.add_all(ctx.files.calibration, format_each = "--calibration=%s")
    args.add_all(ctx.attr.keep_float, format_each = "--keep-float=%s")
    if ctx.attr.max_error:
        args.add(ctx.attr.max_error, format = "--max-error=%s")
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
        inputs = depset([ctx.file.src] + ctx.files.inputs + ctx.files.calibration + ctx.files._converter),
        outputs = [model] + carried,
        mnemonic = "PtMobileModel",
        progress_message = "Converting %{label} for the lite interpreter",
    )
    return [DefaultInfo(files = depset([model]), runfiles = ctx.runfiles([model]))] + [PtCasesInfo(cases = file) for file in carried]

_pt_mobile_model = rule(
    implementation = _pt_mobile_model_impl,
    attrs = {
        "calibration": attr.label_list(allow_files = [".json", ".npy"]),
        "inputs": attr.label_list(allow_files = [".json", ".npy"]),
        "keep_float": attr.string_list(),
        "max_error": attr.string(),
        "optimize": attr.bool(),
        "preserved_methods": attr.string_list(),
        "quantize": attr.string(),
        "src": attr.label(allow_single_file = True, mandatory = True),
        "_converter": attr.label(default = "//tools/ptconvert"),
        "_main": attr.label(allow_single_file = True, default = "//tools/ptconvert:__main__.py"),
    },
    toolchains = [TORCH_TOOLCHAIN],
)

def pt_mobile_model(
        name,
        src,
        inputs = [],
        optimize = True,
        preserved_methods = [],
        quantize = None,
        calibration = [],
        max_error = None,
        keep_float = [],
        **kwargs):
    """Turns a `torch.export` archive or a TorchScript model into `<name>.ptl`, prepacked for the lite interpreter.

    The result keeps the model's extra files and bundled inputs. Where there are inputs, the build fails
    unless both models give the same outputs. A model from a `.pt2` carries those inputs as
    [its own cases](exporting.md). Only this rule and `pt_export` download the `torch` package.

    Args:
      name: the target's name.
      src: a `.pt2` from `torch.export.save`, or a scripted or traced model from `torch.jit.save`.
      inputs: calls on which the result must agree with `src`: JSON case files with the `.npy` files
        that they refer to, or `.npy` files that are the arguments of one `forward` call. With none,
        the example inputs of a `.pt2` or the model's bundled inputs are used.
      optimize: whether to freeze the model, fold batch norm, and prepack its convolutions and linear
        layers for XNNPACK. `False` only converts, and keeps every method and the training mode.
      preserved_methods: methods to keep, besides `forward` and those that have bundled inputs.
        Optimizing drops the others, and prints their names.
      quantize: `"dynamic_int8"` [quantizes](quantization.md) linear and recurrent layers and
        embedding tables. `"int8"` quantizes convolutions too, and needs `calibration`.
      calibration: real inputs, written as `inputs` is, from which `"int8"` takes its scales.
      max_error: the most that quantizing may change an output: the norm of the error, as a fraction
        of the float result's norm. The default is 0.2.
      keep_float: modules that are not quantized, by their paths, such as `"features.0"`.
      **kwargs: common attributes, such as `visibility`.
    """
    if max_error != None and (type(max_error) not in ["float", "int"] or not max_error >= 0):
        fail("{}: max_error = {} is not a number of zero or more, such as 0.1.".format(name, repr(max_error)))
    _pt_mobile_model(
        name = name,
        src = src,
        calibration = calibration,
        inputs = inputs,
        keep_float = keep_float,
        max_error = None if max_error == None else str(max_error),
        optimize = optimize,
        preserved_methods = preserved_methods,
        quantize = quantize,
        **kwargs
    )
