"""pt_export's first step: calls the user's function, exports what it gives, and runs it eagerly.

This runs on the user's packages, whose torch may be newer than ours. So it only writes files:

    N.pt2         the Nth method
    methods.json  for each method, a number for the memory of each of its stored tensors
    calls.pt      for each method, the leaves of the arguments and the results of each example
    extra/        the module's `extra_files`
"""

from __future__ import annotations

import argparse
import collections
import importlib.util
import inspect
import json
import random
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ptmobile.errors import InputError, run_tool

_FORM = (
    "return (module, args), (module, args, dynamic_shapes), or a dict of those by method name. "
    "`args` is a tuple, a dict of keyword arguments, or a list of those."
)
_LINES_SHOWN = 20

_Call = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class _Method:
    module: torch.nn.Module
    calls: list[_Call]
    dynamic_shapes: Any


@contextmanager
def _blamed_on(src: Path, doing: str, fix: str) -> Iterator[None]:
    """Reports an exception with the last line of the user's file that led to it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if Path(frame.filename) == src.absolute()]
        if isinstance(error, ModuleNotFoundError):
            fix = "add the package to the file in `requirements`, or your own file to `srcs`."
        text = "\n    ".join(str(error).strip().splitlines()[:_LINES_SHOWN])
        cause = f"{doing}: {type(error).__name__}: {text}"
        raise InputError(str(src), cause, fix, lines[-1] if lines else None) from error


def _call_entry(src: Path, entry: str, args: Sequence[str]) -> Any:
    spec = importlib.util.spec_from_file_location(src.stem, src.absolute())
    assert spec and spec.loader
    module = sys.modules.setdefault(src.stem, importlib.util.module_from_spec(spec))
    if module.__spec__ is not spec:  # The file has the name of a module that is imported already.
        module = importlib.util.module_from_spec(spec)
    with _blamed_on(src, "importing it failed", "correct the file."):
        spec.loader.exec_module(module)
    if not callable(function := getattr(module, entry, None)):
        own = [n for n, f in vars(module).items() if getattr(f, "__module__", "") == src.stem]
        fix = f"set `entry` to one of: {', '.join(own)}." if own else "define that function."
        raise InputError(str(src), f"it has no function `{entry}`", fix)
    with _blamed_on(src, f"`{entry}` failed", "correct it, and list the files it reads in `data`."):
        return function(*args)


def _method(src: Path, name: str, given: Any) -> _Method:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InputError(str(src), f"for `{name}`, it gave a {type(given).__name__}", _FORM)
    module, examples, dynamic_shapes = (*given, None)[:3]
    if inspect.ismethod(module) and isinstance(module.__self__, torch.nn.Module):
        module = _with_forward(module)
    if isinstance(module, torch.jit.ScriptModule):
        fix = "give the nn.Module that it was made from, or save it for pt_mobile_model."
        raise InputError(str(src), f"for `{name}`, it gave a TorchScript module", fix)
    if not isinstance(module, torch.nn.Module):
        cause = f"for `{name}`, it gave a {type(module).__name__} in place of an nn.Module"
        raise InputError(str(src), cause, _FORM)
    calls: list[_Call] = []
    for example in examples if isinstance(examples, list) and examples else [examples]:
        if isinstance(example, tuple):
            calls.append((example, {}))
        elif isinstance(example, collections.abc.Mapping):  # As a tokenizer gives.
            order = calls[0][1] if calls and calls[0][1].keys() == example.keys() else example
            calls.append(((), {key: example[key] for key in order}))
        else:
            cause = f"for `{name}`, it gave a {type(example).__name__} as the arguments of a call"
            raise InputError(str(src), cause, _FORM)
    return _Method(module, calls, dynamic_shapes)


def _with_forward(method: Any) -> torch.nn.Module:
    """Gives a module that shares all with a method's own, and has that method as `forward`."""
    module = torch.nn.Module()
    for table in ("_modules", "_parameters", "_buffers", "_non_persistent_buffers_set"):
        setattr(module, table, getattr(method.__self__, table))
    module.forward = method
    module.train = method.__self__.train
    module.extra_files = getattr(method.__self__, "extra_files", {})
    return module


def make_savable(program: torch.export.ExportedProgram) -> None:
    """Works around two things that torch.export.save refuses."""
    _name_tuples(program.call_spec.in_spec)
    _name_tuples(program.call_spec.out_spec)
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            if node.target is torch.ops.higher_order.map_impl:  # PyTorch 2.6 records a list.
                node.meta["val"] = tuple(node.meta["val"])


def _name_tuples(spec: Any) -> None:
    """Gives each class of named tuples a name to be saved under."""
    if spec.type is collections.namedtuple and spec.context not in pytree.SUPPORTED_NODES:
        name = f"{spec.context.__module__}.{spec.context.__qualname__}"
        pytree._register_namedtuple(spec.context, serialized_type_name=name)
    for number in range(spec.num_children):
        _name_tuples(spec.child(number) if hasattr(spec, "child") else spec.children_specs[number])


def _leaves(value: Any) -> list[Any]:
    leaves = pytree.tree_leaves(value)
    return [leaf.detach().clone() if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]


def export(src: Path, entry: str, args: Sequence[str], out: Path, keep_mode: bool) -> None:
    warnings.filterwarnings("ignore", module=r"torch\.(_export|export|fx)")  # About its own code.
    torch.set_num_threads(1)  # The results must not depend on the number of cores.
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    # Its fused operator would hide the linear layers of attention from the converter.
    torch.backends.mha.set_fastpath_enabled(False)
    given = _call_entry(src, entry, args)
    named = given if isinstance(given, dict) and given else {"forward": given}
    methods = {str(name): _method(src, name, item) for name, item in named.items()}
    out.mkdir(exist_ok=True)

    stored: dict[str, dict[str, Any]] = {}
    for number, (name, method) in enumerate(methods.items()):
        if not keep_mode:
            method.module.train(False)
        fix = "change that part of the model, or `dynamic_shapes`, so that torch.export takes it."
        doing = f"torch.export cannot export `{name}`"
        with _blamed_on(src, doing, fix), torch.set_grad_enabled(keep_mode):
            program = torch.export.export(
                method.module, *method.calls[0], dynamic_shapes=method.dynamic_shapes, strict=False
            )
            make_savable(program)
            torch.export.save(program, out / f"{number}.pt2")
        stored[name] = {**program.state_dict, **program.constants}
        for file, content in getattr(method.module, "extra_files", {}).items():
            (out / "extra" / file).parent.mkdir(parents=True, exist_ok=True)
            data = content.encode() if isinstance(content, str) else content
            (out / "extra" / file).write_bytes(data)
    (out / "methods.json").write_text(json.dumps(_memory_numbers(stored)))

    # Only now may the modules run, since that can change their state.
    calls: dict[str, list[Any]] = {name: [] for name in methods}
    for name, method in methods.items():
        for number, (positional, keywords) in enumerate(method.calls, 1):
            inputs = _leaves((positional, keywords))
            torch.manual_seed(0)  # As the converter does before each case.
            doing = f"`{name}` fails on example {number}"
            with _blamed_on(src, doing, "correct that example."), torch.no_grad():
                calls[name].append((inputs, _leaves(method.module(*positional, **keywords))))
    torch.save(calls, out / "calls.pt")


def _memory_numbers(stored: dict[str, dict[str, Any]]) -> dict[str, dict[str, int]]:
    numbers: dict[int, int] = {}
    return {
        name: {
            path: numbers.setdefault(tensor.untyped_storage()._cdata, len(numbers))
            for path, tensor in tensors.items()
            if type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
        }
        for name, tensors in stored.items()
    }


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pt_export")
    parser.add_argument("--src", type=Path, required=True)
    parser.add_argument("--entry", required=True)
    parser.add_argument("--arg", action="append", default=[], help="a string for the function")
    parser.add_argument("--out", type=Path, required=True, help="the folder to fill")
    parser.add_argument("--keep-mode", action="store_true", help="do not call eval()")
    args = parser.parse_args(argv)
    return run_tool(lambda: export(args.src, args.entry, args.arg, args.out, args.keep_mode))


if __name__ == "__main__":
    sys.exit(main())
