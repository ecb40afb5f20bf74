"""Makes one TorchScript module of the graphs in torch.export archives."""

from __future__ import annotations

import collections
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch

from ptconvert.exported.archive import Archive
from ptconvert.exported.attributes import Attributes
from ptconvert.exported.compatibility import make_compatible, missing, training_layers
from ptconvert.exported.layers import drop_gradients, restore_layers
from ptconvert.exported.layout import settle_strides
from ptconvert.exported.method import add_method, is_method_name
from ptconvert.exported.parse import Unsupported, parse
from ptconvert.exported.program import Program, Value, used_values
from ptconvert.exported.state import write_updates
from ptconvert.failure import cause_of
from ptmobile.errors import InputError

_SCHEMA = 8
_MODULES_SHOWN = 3
_AGAIN = "copy it again, or write it again with torch.export.save."


@dataclass(frozen=True)
class Graph:
    """Where a method comes from."""

    archive: Archive
    model: str
    # A number for the memory of each stored tensor. Tensors of other methods may have it too.
    memory: Mapping[str, int] = field(default_factory=dict)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns whatever goes wrong with an archive into one message."""
    try:
        yield
    except Unsupported as error:
        fix = "change that part of the model, and export it again."
        raise InputError(name, f"it holds {error}, which the runtime cannot use", fix) from error
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(name, f"the archive is truncated or corrupt ({error})", _AGAIN) from error
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        RuntimeError,
        StopIteration,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{type(error).__name__}: {cause_of(error)}"
        raise InputError(
            name, f"it is not a valid torch.export archive ({cause})", _AGAIN
        ) from error


def read_programs(name: str, graphs: Mapping[str, Graph]) -> dict[str, Program]:
    """Reads each method's graph, and refuses those that the runtime cannot run."""
    programs = {}
    for method, graph in graphs.items():
        if not is_method_name(method):
            fix = "name it with letters, digits and `_`, as a method in Python."
            raise InputError(name, f"{method!r} cannot be the name of a method", fix)
        exported = graph.archive.graph(graph.model)
        if (version := exported["schema_version"]["major"]) != _SCHEMA:
            raise InputError(
                name,
                f"its graph has version {version} of torch.export's format, and not {_SCHEMA}",
                "export the model with a PyTorch from 2.6 to 2.14.",
            )
        programs[method] = parse(exported)
        make_compatible(programs[method])
    _refuse_missing(name, programs)
    return programs


def refuse_training(name: str, programs: Mapping[str, Program]) -> None:
    for node in (node for program in programs.values() for node in training_layers(program)):
        raise InputError(
            name,
            f"it was exported in training mode, so {node.op} in {node.module or 'the model'} "
            "always acts as in training",
            "call model.eval() before torch.export.export, or set `optimize = False` to keep that.",
        )


def translate(
    name: str, graphs: Mapping[str, Graph], programs: Mapping[str, Program], optimize: bool
) -> torch.jit.ScriptModule:
    """Gives a module with a method for each program, and rewrites the programs on the way."""
    attributes = Attributes(programs)
    paths: dict[Value, tuple[str, ...]] = {}
    storages: dict[int, torch.UntypedStorage] = {}
    for method, program in programs.items():
        graph = graphs[method]
        readers = graph.archive.tensors(graph.model)
        used = used_values(program) | set(program.updates)
        tensors = {}
        for value in (value for value in program.stored if value in used or not optimize):
            path = str(value.stored)
            tensor = _checked(name, path, readers[path]())
            storage = tensor.untyped_storage()
            if path in graph.memory:
                storage = storages.setdefault(graph.memory[path], storage)
            plain = torch.empty(0, dtype=tensor.dtype).set_(storage)
            plain = plain.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
            tensors[value] = plain.detach().requires_grad_(tensor.requires_grad)
            paths[value] = attributes.add(method, path, tensors[value])
        if optimize:
            drop_gradients(program)
        restore_layers(program)
        write_updates(program, _overlapping(tensors))
        settle_strides(program)
    module = attributes.module()
    for method, program in programs.items():
        add_method(module, method, program, paths.__getitem__)
    return module


def _checked(name: str, path: str, tensor: Any) -> torch.Tensor:
    if not isinstance(tensor, torch.Tensor) or tensor.layout != torch.strided:
        raise InputError(
            name,
            f"`{path}` is a sparse tensor, a tensor subclass or a Python object",
            "export the model with plain weights. To quantize it, set `quantize`.",
        )
    if tensor.is_meta:
        raise InputError(name, f"`{path}` holds no data", "load the weights before exporting.")
    return tensor


def _overlapping(tensors: Mapping[Value, torch.Tensor]) -> set[Value]:
    storages = {value: tensor.untyped_storage()._cdata for value, tensor in tensors.items()}
    users = collections.Counter(storages.values())
    return {value for value, storage in storages.items() if users[storage] > 1}


def _refuse_missing(name: str, programs: Mapping[str, Program]) -> None:
    found: dict[str, dict[str, None]] = {}
    for what, module in (item for program in programs.values() for item in missing(program)):
        found.setdefault(what, {})[module or "the model itself"] = None
    lines = []
    for what, modules in found.items():
        more = len(modules) - _MODULES_SHOWN
        listed = ", ".join(list(modules)[:_MODULES_SHOWN]) + f" and {more} more" * (more > 0)
        lines.append(f"\n    {what}, in {listed}")
    if lines:
        raise InputError(
            name,
            f"it uses what the runtime of PyTorch 2.6 does not have:{''.join(lines)}",
            "write those parts with other operators, or decompose them with run_decompositions.",
        )
