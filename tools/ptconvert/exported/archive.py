"""Reads the graphs, tensors and example inputs of a .pt2 file.

Up to PyTorch 2.7 it is a flat zip of one graph and three files from torch.save. Later it has one
top folder, can hold several graphs, and from 2.9 stores each tensor's bytes as a record.
"""

from __future__ import annotations

import functools
import json
import pickle
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ptconvert.exported.parse import Json, Unsupported, dtype_of

_FLAT_GRAPH = "serialized_exported_program.json"
_CHUNK_BYTES = 1 << 22


class _Instance:
    """Stands in for an object of a class that a pickle names, and only keeps its fields."""

    fields: dict[Any, Any]

    def __new__(cls, *args: Any) -> _Instance:
        instance = super().__new__(cls)
        instance.fields = dict(enumerate(args))
        return instance

    def __setstate__(self, state: Any) -> None:
        self.fields.update(state)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.fields[key] = value

    def __getitem__(self, key: Any) -> Any:
        return self.fields[key]


class Archive:
    """An open .pt2 file. A tensor is read when it is first asked for."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        names = [name for name in file.namelist() if not name.startswith("__MACOSX/")]
        marks = [name for name in names if name.split("/")[-1] in (_FLAT_GRAPH, "archive_format")]
        top = min(marks, key=len).rpartition("/")[0]
        prefix = f"{top}/" if top else ""
        self._records = {
            name.removeprefix(prefix): name
            for name in names
            if name.startswith(prefix) and not name.endswith("/")
        }
        self._flat = _FLAT_GRAPH in self._records
        self._storages: dict[str, torch.UntypedStorage] = {}

    def models(self) -> list[str]:
        """Names the graphs. torch.export.save calls its one graph `model`."""
        if self._flat:
            return ["model"]
        return [n.removesuffix(".json") for n in self._under("models/") if n.endswith(".json")]

    def graph(self, model: str) -> Json:
        return self._json(_FLAT_GRAPH if self._flat else f"models/{model}.json")

    def extra_files(self) -> dict[str, bytes]:
        folder = "extra_files/" if self._flat else "extra/"
        return {name: self._file.read(self._records[folder + name]) for name in self._under(folder)}

    def tensors(self, model: str) -> dict[str, Callable[[], Any]]:
        """Gives, by its path, a function that reads each parameter, buffer and constant."""
        found: dict[str, Callable[[], Any]] = {}
        for kind, flat_name in (("weights", "state_dict"), ("constants", "constants")):
            config = f"data/{kind}/{model}_{kind}_config.json"
            if config in self._records:
                for path, entry in self._json(config)["config"].items():
                    found[path] = functools.partial(self._raw_tensor, f"data/{kind}/", entry)
            else:
                record = f"serialized_{flat_name}.pt" if self._flat else f"data/{kind}/{model}.pt"
                saved = self._load(record) or {}
                found.update({path: functools.partial(saved.get, path) for path in saved})
        return found

    def example(self, model: str) -> Any:
        """Gives the positional and the keyword arguments of the example, or None."""
        record = "serialized_example_inputs.pt" if self._flat else f"data/sample_inputs/{model}.pt"
        return self._load(record) if record in self._records else None

    def _under(self, folder: str) -> list[str]:
        return sorted(
            name.removeprefix(folder) for name in self._records if name.startswith(folder)
        )

    def _json(self, record: str) -> Json:
        content: Json = json.loads(self._file.read(self._records[record]))
        return content

    def _raw_tensor(self, folder: str, entry: Json) -> Any:
        if entry["use_pickle"]:
            return None
        meta = entry["tensor_meta"]
        sizes, strides = ([int(n["as_int"]) for n in meta[key]] for key in ("sizes", "strides"))
        dtype = dtype_of(meta["dtype"])
        if 0 in sizes:
            return torch.empty(sizes, dtype=dtype)
        storage = self._storage(folder + entry["path_name"])
        if not storage.nbytes():
            return torch.empty(sizes, dtype=dtype, device="meta")
        # Unlike `set_`, `as_strided` refuses to reach past the end of the storage.
        whole = torch.empty(0, dtype=dtype).set_(storage)
        tensor = whole.as_strided(sizes, strides, int(meta["storage_offset"]["as_int"]))
        return tensor.requires_grad_(bool(entry["is_param"] and meta["requires_grad"]))

    def _storage(self, record: str) -> torch.UntypedStorage:
        if record not in self._storages:
            entry = self._file.getinfo(self._records[record])
            tensor = torch.empty(entry.file_size, dtype=torch.uint8)
            target = memoryview(tensor.numpy())
            with self._file.open(entry) as source:
                for start in range(0, entry.file_size, _CHUNK_BYTES):
                    target[start : start + _CHUNK_BYTES] = source.read(_CHUNK_BYTES)
            self._storages[record] = tensor.untyped_storage()
        return self._storages[record]

    def _load(self, record: str) -> Any:
        """Reads what torch.save wrote. Its tensors are mapped from a temporary file."""
        if not self._file.getinfo(self._records[record]).file_size:
            return None
        with self._extracted(record) as path:
            classes = torch.serialization.get_unsafe_globals_in_checkpoint(path)
            stand_ins = [(type("Instance", (_Instance,), {}), name) for name in classes]
            try:
                with torch.serialization.safe_globals(stand_ins):
                    return torch.load(path, "cpu", weights_only=True, mmap=True)
            except pickle.UnpicklingError as error:
                raise Unsupported(
                    f"Python objects in {record}, which only code can read"
                ) from error

    @contextmanager
    def _extracted(self, record: str) -> Iterator[str]:
        with (
            tempfile.NamedTemporaryFile() as copy,
            self._file.open(self._records[record]) as source,
        ):
            shutil.copyfileobj(source, copy, _CHUNK_BYTES)
            copy.flush()
            yield copy.name
