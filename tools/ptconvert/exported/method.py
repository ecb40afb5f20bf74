"""Adds a program to a TorchScript module as a method."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch

from ptconvert.exported.builder import TYPES, Builder
from ptconvert.exported.checks import Checks
from ptconvert.exported.emit import Emitter
from ptconvert.exported.program import Program, Value

# The code that PyTorch saves with a model gives these names a meaning of their own.
_TAKEN = (
    *keyword.kwlist,
    *("self", "torch", "ops", "CONSTANTS", "NoneType", "inf", "nan", "infj", "nanj"),
    *("annotate", "getattr", "unchecked_cast", "uninitialized", "bool", "float", "int", "str"),
)


def safe_name(name: str, taken: Collection[str]) -> str:
    """Gives a name of letters, digits and `_` that is not taken. PyTorch saves names unescaped."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII) or "_"
    while name in taken:
        name += "_"
    return name


def is_method_name(name: str) -> bool:
    return name.isidentifier() and not name.startswith("__") and name == safe_name(name, _TAKEN)


def add_method(
    module: torch.jit.ScriptModule,
    name: str,
    program: Program,
    attributes: Callable[[Value], Sequence[str]],
) -> None:
    """`attributes` gives the names that lead from the module to a stored tensor."""
    leaves = iter(program.inputs)
    arguments = {key: tree.fill(leaves) for key, tree in program.arguments.items()}
    graph = _declare(module, name, arguments, program.result.fill(iter(program.body.results)))
    builder = Builder(graph)
    this, *parameters = graph.inputs()
    types: dict[tuple[str, ...], torch.Type] = {(): module._c._type()}
    holders: dict[tuple[str, ...], torch._C.ScriptModule] = {(): module._c}

    def fetch(value: Value) -> torch.Value:
        result = this
        path: tuple[str, ...] = ()
        *modules, last = attributes(value)
        for step in modules:
            parent, path = path, (*path, step)
            if path not in holders:
                holders[path] = holders[parent].getattr(step)
                types[path] = holders[path]._type()
            result = (
                builder.node("prim::GetAttr", [result], [types[path]]).s_("name", step).output()
            )
        return (
            builder.node("prim::GetAttr", [result], [TYPES[torch.Tensor]]).s_("name", last).output()
        )

    emitter, checks = Emitter(builder, fetch), Checks(builder, program)
    given = []
    for (key, expected), parameter in zip(arguments.items(), parameters, strict=True):
        for label, leaf, value in _unpack(builder, key, expected, parameter):
            checks.leaf(f"`{label}`", leaf, value)
            given.append(value)
    values = iter(given)
    checks.relations({key: tree.fill(values) for key, tree in program.arguments.items()})
    for leaf, value in zip(program.inputs, given, strict=True):
        emitter.bind(leaf, value)
    results = emitter.block(program.body)
    graph.registerOutput(_pack(builder, program.result.fill(iter(results))))
    torch._C._jit_pass_dce(graph)
    torch._C._jit_pass_constant_pooling(graph)


def _declare(
    module: torch.jit.ScriptModule, name: str, arguments: dict[str, Any], result: Any
) -> torch.Graph:
    """Defines a method with the right signature, and gives its graph, emptied."""
    parameters: dict[str, str] = {}
    optional = True
    for key, item in reversed(arguments.items()):
        # An argument that export fixed can be left out, if all those after it can.
        optional = optional and (
            item is None or (isinstance(item, int | float) and math.isfinite(item))
        )
        plain = safe_name(key if key[:1].isalpha() else f"arg{key}", [*_TAKEN, *parameters])
        parameters[plain] = _type(item, True).annotation_str + (f" = {item!r}" if optional else "")
    listed = "".join(f", {key}: {text}" for key, text in reversed(parameters.items()))
    module.define(f"def {name}(self{listed}) -> {_type(result).annotation_str}:\n  assert False\n")
    graph = module._c._get_method(name).graph
    graph.eraseOutput(0)
    for node in reversed(list(graph.nodes())):
        node.destroy()
    return graph


def _type(item: Any, is_argument: bool = False) -> torch.Type:
    """Gives the type of a nested value, whose leaves are Values, constants or part of a graph."""
    if isinstance(item, torch.Value):
        return TYPES[torch.Tensor] if isinstance(item.type(), torch.TensorType) else item.type()
    if item is None and is_argument:
        return torch.OptionalType.ofTensor()
    if not isinstance(item, tuple | list | dict):
        return TYPES[item.kind if isinstance(item, Value) else type(item)]
    types = [_type(inner, is_argument) for inner in (item.values() if type(item) is dict else item)]
    if isinstance(item, tuple):
        return torch.TupleType(types)
    element = types[0] if types else TYPES[torch.Tensor]
    if any(other != element for other in types):
        element = torch.AnyType.get()
    if isinstance(item, list):
        return torch.ListType(element)
    return torch.DictType(TYPES[type(next(iter(item), ""))], element)


def _unpack(
    builder: Builder, label: str, expected: Any, given: torch.Value
) -> Iterator[tuple[str, Any, torch.Value]]:
    """Gives each leaf of an argument: its name, what it was under export, and its value."""
    if given.type() == torch.AnyType.get():
        given = builder.node("prim::unchecked_cast", [given], [_type(expected, True)]).output()
    if not isinstance(expected, tuple | list | dict):
        yield label, expected, given
        return
    keys = list(expected) if isinstance(expected, dict) else list(range(len(expected)))
    if isinstance(expected, tuple):
        parts = list(builder.node("prim::TupleUnpack", [given], given.type().elements()).outputs())
    else:
        count = builder.call("aten::len", given)
        template = "`{}` has {} items, but the model was exported for {}."
        builder.require(
            builder.call("aten::eq", count, len(keys)), template, label, count, len(keys)
        )
        parts = [builder.call("aten::__getitem__", given, key) for key in keys]
    for key, part in zip(keys, parts, strict=True):
        yield from _unpack(builder, f"{label}[{key!r}]", expected[key], part)


def _pack(builder: Builder, item: Any) -> torch.Value:
    if isinstance(item, dict):
        pairs = [part for key, inner in item.items() for part in (key, _pack(builder, inner))]
        return builder.node("prim::DictConstruct", pairs, [_type(item)]).output()
    if isinstance(item, tuple | list):
        kind = "prim::TupleConstruct" if isinstance(item, tuple) else "prim::ListConstruct"
        return builder.node(kind, [_pack(builder, inner) for inner in item], [_type(item)]).output()
    return item
