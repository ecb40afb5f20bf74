"""Writes autograd's generated files and its catalog of fragments. No selection affects them."""

from __future__ import annotations

import argparse
from pathlib import Path

from tools.autograd.load_derivatives import load_derivatives
from torchgen import gen
from torchgen.api.autograd import match_differentiability_info

from ptmobile.catalog.autograd.fragments import build_derivatives, class_texts
from ptmobile.catalog.operators import Catalog

# VariableTypeManual.cpp makes these two, and finds them declared in VariableType.h.
_FOR_MANUAL_KERNELS = ("ViewBackward0", "ViewViewFunc")
# Every runtime's headers declare these.
_FOR_VARIABLES = ("AsStridedBackward0", "AsStridedBackward0_copy", "AsStridedViewFunc")
_FOLDER = "torch/csrc/autograd/generated"


def generate(pytorch: Path, catalog: Catalog, include: Path, out: Path) -> None:
    folder, templates = pytorch / "aten/src/ATen/native", pytorch / "tools/autograd/templates"
    native, tags = str(folder / "native_functions.yaml"), str(folder / "tags.yaml")
    infos, _ = load_derivatives(str(pytorch / "tools/autograd/derivatives.yaml"), native, tags)
    parsed = gen.parse_native_yaml(native, tags).native_functions
    functions = match_differentiability_info(parsed, infos)
    classes = class_texts(functions)
    shared = (*_FOR_MANUAL_KERNELS, *_FOR_VARIABLES)
    own = {name: texts for name, texts in classes.items() if name not in shared}
    derivatives = build_derivatives(functions, catalog, own, templates)
    derivatives.save(out)

    declarations, definitions = (
        "".join(classes[name][part] for name in _FOR_MANUAL_KERNELS) for part in (0, 1)
    )
    header = (templates / "VariableType.h").read_text(encoding="utf-8")
    header += "".join(f"#include <{_FOLDER}/{name}.h>\n" for name in ("Functions", "ViewFuncs"))
    header += f"namespace torch::autograd::generated {{\n{declarations}}}\n"
    source = f"#include <{_FOLDER}/VariableType.h>\n{derivatives.heads['classes']}{definitions}}}\n"
    (include / _FOLDER).mkdir(parents=True, exist_ok=True)
    (include / _FOLDER / "VariableType.h").write_text(header, encoding="utf-8")
    (include / _FOLDER / "ViewClasses.cpp").write_text(source, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytorch", type=Path, required=True, help="PyTorch's source root")
    parser.add_argument("--operators", type=Path, required=True, help="the operator catalog")
    parser.add_argument("--include", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--catalog", type=Path, required=True, help="the JSON file to write")
    options = parser.parse_args()
    generate(options.pytorch, Catalog.load(options.operators), options.include, options.catalog)


if __name__ == "__main__":
    main()
