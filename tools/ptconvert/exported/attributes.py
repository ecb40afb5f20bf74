"""Builds the module that holds the stored tensors, each under the path that it had."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import torch

from ptconvert.exported.method import safe_name

_Folder = dict[str, Any]  # Tensors and further folders, by name.
# A module's own attribute, and those of the Python class that wraps it.
_RESERVED = frozenset(("training", "_c", *dir(torch.jit.RecursiveScriptModule)))


class Exported(torch.nn.Module):  # type: ignore[misc]
    """Names the type of a translated model and of its submodules."""


class Attributes:
    def __init__(self, methods: Collection[str]) -> None:
        self._root: _Folder = {}
        self._reserved = _RESERVED | set(methods)
        self._paths: dict[tuple[Any, ...], tuple[str, ...]] = {}
        self._types: dict[tuple[Any, ...], torch._C.ConcreteModuleType] = {}

    def add(self, method: str, path: str, tensor: torch.Tensor) -> tuple[str, ...]:
        """Stores a tensor, unless it is stored already, and gives the names that lead to it."""
        place = tensor.untyped_storage()._cdata, tensor.storage_offset()
        identity = (*place, tensor.dtype, tensor.shape, tensor.stride())
        if identity not in self._paths:
            first, *rest = path.split(".")
            names = [safe_name(first, self._reserved), *(safe_name(n, _RESERVED) for n in rest)]
            while not self._put(names, tensor):  # Another method has another tensor there.
                names.insert(0, safe_name(method, self._reserved))
            self._paths[identity] = tuple(names)
        return self._paths[identity]

    def _put(self, names: list[str], tensor: torch.Tensor) -> bool:
        folder = self._root
        for depth, name in enumerate(names[:-1]):
            while isinstance(folder.get(name), torch.Tensor):
                names[depth] = name = name + "_"
            folder = folder.setdefault(name, {})
        return folder.setdefault(names[-1], tensor) is tensor

    def module(self) -> torch.jit.ScriptModule:
        """Gives a module with these attributes, in eval mode, and with no methods yet."""
        module: torch.jit.ScriptModule = torch.jit._recursive.wrap_cpp_module(
            self._build(self._root)[0]
        )
        return module

    def _build(self, folder: _Folder) -> tuple[torch._C.ScriptModule, torch._C.ConcreteModuleType]:
        builder = torch._C.ConcreteModuleTypeBuilder(Exported)
        builder.add_attribute("training", torch.BoolType.get(), False, False)
        values: dict[str, Any] = {"training": False}
        members = []
        for name, item in folder.items():
            if isinstance(item, dict):
                values[name], member = self._build(item)
                builder.add_module(name, member)
                members.append((name, id(member)))
            else:
                values[name], learned = item, item.requires_grad
                builder.add_attribute(name, torch.TensorType.get(), learned, not learned)
                members.append((name, learned))
        key = tuple(members)  # Equal layers share a type, which keeps the saved code short.
        if key not in self._types:
            self._types[key] = builder.build()
        module = torch._C._create_module_with_type(self._types[key].jit_type)
        for name, value in values.items():
            module.setattr(name, value)
        return module, self._types[key]
