"""Finds the attribute behind each read and write in a module's inlined methods."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import torch

from ptconvert.graph import all_nodes
from ptconvert.methods import inline_calls

# Stands for the memory of an object that Python cannot look into, which could be any memory.
ANY_MEMORY = "any"
_OBJECT_KINDS = ("ClassType", "InterfaceType")


class DynamicModuleError(Exception):
    """The model uses a submodule as a value, so its attributes cannot be told apart."""


@dataclass(frozen=True)
class Attribute:
    """One slot of one module. `memory` identifies what a write through its value can change."""

    owner: torch._C.ScriptModule
    name: str
    type: torch.Type
    memory: frozenset[Hashable]


class Attributes:
    """Makes graphs reach every attribute directly from `self`, by a path such as ".fc.weight".

    An attribute of a module that has two names gets one path.
    """

    def __init__(self, root: torch._C.ScriptModule) -> None:
        self._root = root
        self._paths = {root: ""}
        self.by_path: dict[str, Attribute] = {}

    def flatten(self, graph: torch.Graph) -> None:
        while self._flatten_once(graph):
            inline_calls(graph)

    def _flatten_once(self, graph: torch.Graph) -> bool:
        """Tells whether it found the module behind an interface, whose calls can now be inlined."""
        self_value = next(graph.inputs())
        modules = {self_value: self._root}
        found_interface = False
        for node in all_nodes(graph):
            if node.kind() not in ("prim::GetAttr", "prim::SetAttr") or path_of(node):
                continue
            owner, name = modules.get(node.inputsAt(0)), node.s("name")
            if owner is None:
                continue
            is_read = node.kind() == "prim::GetAttr"
            value = node.output() if is_read else node.inputsAt(1)
            path = f"{self._paths[owner]}.{name}"
            if (child := _submodule(owner, name, value.type())) is not None:
                if not is_read:
                    raise DynamicModuleError(f"it assigns to the submodule {path[1:]}")
                self._paths.setdefault(child, path)
                modules[value] = child
                found_interface |= value.type().kind() == "InterfaceType"
                value.setType(child._type())
                continue
            if is_read and path not in self.by_path:
                memory = _memory_of_attribute(owner, name, value.type())
                self.by_path[path] = Attribute(owner, name, value.type(), memory)
            node.s_("name", path).replaceInput(0, self_value)
        return found_interface


def path_of(node: torch.Node) -> str:
    """Gives the path that a flattened GetAttr or SetAttr names, or "" for any other node."""
    if node.kind() not in ("prim::GetAttr", "prim::SetAttr"):
        return ""
    name: str = node.s("name")
    return name if name.startswith(".") else ""


def check_all_flattened(graph: torch.Graph) -> None:
    if not all(path_of(use.user) and use.offset == 0 for use in next(graph.inputs()).uses()):
        raise DynamicModuleError("it chooses or passes on a submodule while it runs")


def holds(type_: torch.Type, kinds: tuple[str, ...]) -> bool:
    """Tells whether a type is of one of the given kinds, or contains one that is."""
    return type_.kind() in kinds or any(holds(inner, kinds) for inner in type_.containedTypes())


def is_opaque(type_: torch.Type) -> bool:
    """Tells whether values hold enums or objects of scripted classes, which Python cannot copy."""
    if type_.kind() == "ClassType":
        return not type_.qualified_name().startswith("__torch__.torch.classes.")
    is_named = type_.kind() in ("EnumType", "InterfaceType")
    return is_named or any(map(is_opaque, type_.containedTypes()))


def memory_of(value: object) -> Iterator[Hashable]:
    """Identifies the storages and containers in a value. Different ones may get the same key."""
    if isinstance(value, torch.Tensor):
        has_storage = value.layout == torch.strided
        yield value.untyped_storage()._cdata if has_storage else ANY_MEMORY
    elif isinstance(value, tuple | list | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        if not isinstance(value, tuple):
            yield len(items), str([type(item) for item in items[:1]])  # Python sees only a copy.
        for item in items:
            yield from memory_of(item)
    elif isinstance(value, torch.ScriptObject):
        yield value._type().qualified_name()


def _submodule(
    owner: torch._C.ScriptModule, name: str, type_: torch.Type
) -> torch._C.ScriptModule | None:
    if type_.kind() not in _OBJECT_KINDS:
        return None
    try:
        value = owner.getattr(name)
    except RuntimeError:  # It is an object whose class Python does not have.
        return None
    return value if isinstance(value, torch._C.ScriptModule) else None


def _memory_of_attribute(
    owner: torch._C.ScriptModule, name: str, type_: torch.Type
) -> frozenset[Hashable]:
    if type_.kind() == "EnumType":
        return frozenset()
    if is_opaque(type_):
        has_tensors = holds(type_, ("TensorType", "InterfaceType", "AnyType"))
        return frozenset([ANY_MEMORY if has_tensors else str(type_)])
    value = owner.getattr(name)
    _drop_gradients(value)
    return frozenset(memory_of(value))


def _drop_gradients(value: object) -> None:
    if isinstance(value, torch.Tensor):
        value.requires_grad_(False)
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _drop_gradients(item)
