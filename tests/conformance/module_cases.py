"""Writes NAME.json for each module NAME.ptl, and NAME_values.* for each operator module."""

import argparse
import json
import warnings
from pathlib import Path

import torch

import values
from cases import CaseWriter
from upstream import ModelTest


def _android_calls():
    image, volume = torch.randn(2, 3, 5, 5), torch.randn(1, 3, 4, 4, 4)
    conv2d, conv3d = (image, torch.randn(4, 3, 2, 2)), (volume, torch.randn(2, 3, 2, 2, 2))
    return {
        "forward": [(image,)],
        "eqBool": [(True,)],
        "eqInt": [(-(2**63),)],
        "eqFloat": [(0.25,)],
        "eqStr": [("caf\u00e9",)],
        "eqTensor": [(image,)],
        "eqDictStrKeyIntValue": [({"a": 1, "b": -2},)],
        "eqDictIntKeyIntValue": [({3: 1, -4: 2},)],
        "eqDictFloatKeyIntValue": [({0.5: 1},)],
        "listIntSumReturnTuple": [([1, 2, 4],)],
        "listBoolConjunction": [([True, True],), ([True, False],)],
        "listBoolDisjunction": [([False, False],), ([False, True],)],
        "tupleIntSumReturnTuple": [((1, 2, 4),)],
        "optionalIntIsNone": [(None,), (0,)],
        "intEq0None": [(0,), (1,)],
        "str3Concat": [("ab",)],
        "newEmptyShapeWithItem": [(torch.tensor([7]),)],
        "testAliasWithOffset": [()],
        "testNonContiguous": [()],
        "conv2d": [(*conv2d, False), (*conv2d, True)],
        "conv3d": [(*conv3d, False), (*conv3d, True)],
        "contiguous": [(image,)],
        "contiguousChannelsLast": [(image,)],
        "contiguousChannelsLast3d": [(volume,)],
    }


def _cases(models, name, model):
    torch.manual_seed(0)
    if name in ("fused_quant_ops", "static_quant_ops"):
        return [{"args": [], "expected": models.eager(name, "qnnpack")()}]
    if name == "android_api_module":
        calls = _android_calls()
        assert set(calls) == set(models.eager(name)._c._method_names())
    elif name in ("mobilenet_v2", "resnet18"):
        calls = {"forward": [(torch.randn(1, 3, 224, 224),)]}
    else:
        calls = {"forward": [()]}
    return [
        {"method": method, "args": args, "expected": values.run_lite(model, method, args)}
        for method, each in calls.items()
        for args in each
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generator", type=Path, required=True, help="gen_test_model.py")
    parser.add_argument("--folder", type=Path, required=True, help="holds the modules")
    parser.add_argument("--modules", nargs="*", default=[])
    parser.add_argument("--operator-modules", nargs="*", default=[])
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # The modules call deprecated functions on purpose.
    models = ModelTest(args.generator)
    writer = CaseWriter(args.folder, "module_arrays")
    for name in args.modules:
        writer.write(name, _cases(models, name, (args.folder / f"{name}.ptl").read_bytes()))

    summary = {"eager": 0, "scripted": 0, "invalid": []}
    for name in args.operator_modules:
        found = values.rewrite(models, name)
        (args.folder / f"{name}_values.ptl").write_bytes(found.model)
        writer.write(f"{name}_values", [{"args": [], "expected": found.expected}])
        summary["scripted"] += found.scripted
        summary["eager"] += found.eager
        summary["invalid"] += found.invalid
    (args.folder / "values_summary.json").write_text(json.dumps(summary, indent=1) + "\n")


if __name__ == "__main__":
    main()
