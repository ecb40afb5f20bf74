"""Writes PyTorch's generated headers and the operator catalog. No selection affects them."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from tools.autograd import gen_autograd_functions, gen_variable_factories, gen_view_funcs
from tools.autograd.load_derivatives import load_derivatives
from torchgen import gen
from torchgen.api.autograd import match_differentiability_info
from torchgen.model import DispatchKey, NativeFunctionsViewGroup, dispatch_keys
from torchgen.selective_build.selector import SelectiveBuilder
from torchgen.utils import FileManager
from torchgen.yaml_utils import YamlLoader

from ptmobile.catalog.aten.config import write_config_headers
from ptmobile.catalog.aten.fragments import build_catalog

# Generated sources that no selection changes. Registration is assembled from the catalog.
_SOURCES = (
    "ATenOpList.cpp",
    "CompositeViewCopyKernels.cpp",
    "Functions.cpp",
    "TensorMethods.cpp",
    "UfuncCPUKernel_add.cpp",
    "UfuncCPU_add.cpp",
)
# Each header is an input of every compile, so those for absent backends are left out.
_UNUSED_HEADERS = ("CUDA", "cuda", "NestedTensor", "nestedtensor", "Vmap", "RegistrationDecl")
_KEYS = [
    key
    for key in dispatch_keys
    if str(key) in ("CPU", "Meta") or (str(key).startswith("Composite") and "Nest" not in str(key))
]


class _Files(FileManager):  # type: ignore[misc]
    """Skips the work of producing any file that the runtime does not use."""

    def write_with_template(self, filename: str, template: str, env: Callable[[], Any]) -> None:
        header = filename.endswith(".h") and not any(part in filename for part in _UNUSED_HEADERS)
        if header or filename in _SOURCES:
            super().write_with_template(filename, template, env)

    def write_sharded(self, *args: Any, **kwargs: Any) -> None:
        """Only registration and entry points are sharded."""


def _write_autograd(pytorch: Path, native: str, tags: str, out: Path) -> None:
    """Writes what tensor factories and `Variable` include: one derivative, that of a view."""
    folder = pytorch / "tools/autograd"
    templates = str(folder / "templates")
    formulas = yaml.load((folder / "derivatives.yaml").read_bytes(), Loader=YamlLoader)
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.safe_dump([f for f in formulas if f["name"].startswith("as_strided(")], file)
        file.flush()
        infos, _ = load_derivatives(file.name, native, tags)
    functions = gen.parse_native_yaml(native, tags).native_functions
    views = [f for f in functions if str(f.func.name) == "as_strided"]
    gen_autograd_functions.gen_autograd_functions_lib(str(out), infos, templates)
    gen_view_funcs.gen_view_funcs(str(out), match_differentiability_info(views, infos), templates)
    gen_variable_factories.gen_variable_factories(str(out), native, tags, templates)


def generate(pytorch: Path, include: Path, catalog: Path) -> None:
    aten = pytorch / "aten/src/ATen"
    native, tags = str(aten / "native/native_functions.yaml"), str(aten / "native/tags.yaml")
    parsed = gen.parse_native_yaml(native, tags, {DispatchKey.MPS, DispatchKey.XPU})
    grouped = gen.get_grouped_native_functions(parsed.native_functions)
    by_view = gen.get_grouped_by_view_native_functions(parsed.native_functions)

    def files(folder: str) -> FileManager:
        return _Files(str(include / folder), str(aten / "templates"), dry_run=False)

    top = files("ATen")
    common = {
        "native_functions": parsed.native_functions,
        "grouped_native_functions": grouped,
        "structured_native_functions": [g for g in grouped if hasattr(g, "functional")],
        "static_dispatch_idx": [],
        "selector": SelectiveBuilder.get_nop_selector(),
        "backend_indices": parsed.backend_indices,
        "core_fm": files("ATen/core"),
        "cpu_fm": top,
        "device_fms": {},
        "functions_keys": set(_KEYS),
        "rocm": False,
        "per_operator_headers": True,
    }
    valid_tags = gen.parse_tags_yaml(tags)
    gen.gen_headers(**common, dispatch_keys=_KEYS, valid_tags=valid_tags, ops_fm=files("ATen/ops"))
    gen.gen_source_files(
        **common,
        dispatch_keys=[DispatchKey.CPU],
        view_groups=[g for g in by_view if isinstance(g, NativeFunctionsViewGroup)],
        aoti_fm=top,
        cpu_vec_fm=top,
        force_schema_registration=False,
        skip_dispatcher_op_registration=True,
        update_aoti_c_shim=False,
        aoti_backends=set(),
        extend_aoti_c_shim=False,
    )
    _write_autograd(pytorch, native, tags, include / "torch/csrc/autograd/generated")
    write_config_headers(pytorch, include)
    build_catalog(grouped, parsed.backend_indices).save(catalog)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pytorch", type=Path, required=True, help="PyTorch's source root")
    parser.add_argument("--include", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--catalog", type=Path, required=True, help="the JSON file to write")
    options = parser.parse_args()
    generate(options.pytorch, options.include, options.catalog)


if __name__ == "__main__":
    main()
