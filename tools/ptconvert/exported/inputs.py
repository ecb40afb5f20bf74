"""Opens what there is to convert: a .pt2 file, or the folder that `entry` wrote for pt_export."""

from __future__ import annotations

import json
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ptconvert.cases import Case
from ptconvert.exported.archive import Archive
from ptconvert.exported.parse import Unsupported
from ptconvert.exported.program import Program, Value
from ptconvert.exported.translate import Graph, read_programs, reading, refuse_training, translate
from ptmobile.errors import InputError


@dataclass
class Exported:
    """A translated model, and the calls that came with it."""

    module: torch.jit.ScriptModule
    cases: list[Case]
    extra_files: dict[str, bytes]
    notes: list[str] = field(default_factory=list)

    @property
    def methods(self) -> list[str]:
        return list(self.module._c._method_names())

    def take_module(self) -> torch.jit.ScriptModule:
        """Gives the module away, so that its weights can be freed once they are saved."""
        module = self.module
        del self.module
        return module


def read_archive(path: Path, name: str, optimize: bool) -> Exported:
    """Reads a .pt2 file. Each graph becomes a method, and the one called `model` is `forward`."""
    with reading(name), zipfile.ZipFile(path) as file:
        archive = Archive(file)
        graphs = {"forward" if m == "model" else m: Graph(archive, m) for m in archive.models()}
        if not graphs:
            fix = "save the ExportedProgram itself, with torch.export.save."
            raise InputError(name, "it holds no graph, as a package from AOTInductor does", fix)
        programs = read_programs(name, graphs)
        if optimize:
            refuse_training(name, programs)
        cases, notes = [], []
        for method, program in programs.items():
            if (args := _example(graphs[method], program)) is None:
                notes.append(f"it has no example inputs for `{method}` that can be read as data.")
            else:
                cases.append(Case(f"the example inputs of `{method}`", method, args))
        module = translate(name, graphs, programs, optimize)
        return Exported(module, cases, archive.extra_files(), notes)


def read_folder(folder: Path, name: str, optimize: bool) -> Exported:
    manifest = json.loads((folder / "methods.json").read_bytes())
    recorded = torch.load(folder / "calls.pt", weights_only=True)
    with reading(name), ExitStack() as stack:
        graphs = {}
        for number, (method, memory) in enumerate(manifest.items()):
            archive = Archive(stack.enter_context(zipfile.ZipFile(folder / f"{number}.pt2")))
            graphs[method] = Graph(archive, archive.models()[0], memory)
        programs = read_programs(name, graphs)
        cases = [
            Case(
                f"example {number} of `{method}`",
                method,
                _arguments(program, inputs),
                (program.result.fill(iter(results)),),
            )
            for method, program in programs.items()
            for number, (inputs, results) in enumerate(recorded[method], 1)
        ]
        module = translate(name, graphs, programs, optimize)
    extra = folder / "extra"
    files = sorted(file for file in extra.rglob("*") if file.is_file())
    return Exported(module, cases, {str(f.relative_to(extra)): f.read_bytes() for f in files})


def _arguments(program: Program, leaves: list[Any]) -> tuple[Any, ...]:
    plain = (leaf.detach() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves)
    return tuple(tree.fill(plain) for tree in program.arguments.values())


def _example(graph: Graph, program: Program) -> tuple[Any, ...] | None:
    try:
        positional, keywords = graph.archive.example(graph.model)
        given = {**dict(zip(program.arguments, positional, strict=False)), **keywords}
        leaves = [x for key, tree in program.arguments.items() for x in tree.leaves(given[key])]
    except (Unsupported, LookupError, TypeError):
        return None
    tensors = (
        leaf
        for leaf, value in zip(leaves, program.inputs, strict=True)
        if isinstance(value, Value) and value.kind is torch.Tensor
    )
    usable = all(isinstance(tensor, torch.Tensor) and not tensor.is_meta for tensor in tensors)
    return _arguments(program, leaves) if usable else None
