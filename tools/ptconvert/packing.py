"""Packs weights for a kernel library, so that equal weights are stored and packed once."""

from __future__ import annotations

import ctypes
import hashlib
from collections.abc import Callable, Hashable

import torch


class Packer:
    """Calls operators that pack weights, and gives the same object for the same arguments."""

    def __init__(self) -> None:
        self._storages: dict[bytes, torch.UntypedStorage] = {}
        self._digests: dict[int, bytes] = {}  # Only of the storages above, which stay alive.
        self._packed: dict[Hashable, torch.ScriptObject] = {}

    def pack(
        self, operator: Callable[..., torch.ScriptObject], *arguments: object
    ) -> torch.ScriptObject:
        shared = [self.shared(a) if isinstance(a, torch.Tensor) else a for a in arguments]
        key = (operator, *map(_identity, shared))
        if key not in self._packed:
            self._packed[key] = operator(*shared)
        return self._packed[key]

    def shared(self, tensor: torch.Tensor) -> torch.Tensor:
        """Gives the same tensor, in the first storage that was seen with its bytes."""
        storage = tensor.untyped_storage()
        if storage._cdata in self._digests:
            return tensor
        content = (ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr())
        digest = hashlib.sha256(content).digest() + str(tensor.dtype).encode()
        if digest not in self._storages:
            self._storages[digest], self._digests[storage._cdata] = storage, digest
            return tensor
        layout = tensor.storage_offset(), tensor.shape, tensor.stride()
        return tensor.new_empty(0).set_(self._storages[digest], *layout)


def _identity(value: object) -> Hashable:
    if isinstance(value, torch.Tensor):
        return value.data_ptr(), value.shape, value.stride()
    return repr(value)
