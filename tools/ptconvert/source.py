"""Opens the TorchScript file to convert, and refuses everything else."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import torch

from ptconvert.archive import record_name
from ptconvert.failure import cause_of
from ptmobile.errors import InputError

_SAVE_AS_TORCHSCRIPT = (
    'save the model with torch.jit.script(model).save("model.pt"), or with torch.jit.trace.'
)
_USE_AS_IT_IS = "name it directly in `models`, or set `src` to the file that torch.jit.save wrote."
_LEGACY_CHECKPOINT_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")


@dataclass(frozen=True)
class Source:
    """A TorchScript archive whose checksums are right."""

    path: str
    data: bytes
    extra_files: dict[str, bytes]

    def load(self) -> torch.jit.ScriptModule:
        """Gives a new copy of the model, on the CPU."""
        try:
            module: torch.jit.ScriptModule = torch.jit.load(io.BytesIO(self.data), "cpu")
        except Exception as error:  # PyTorch maps C++ exceptions to many Python types.
            raise self._unloadable(error) from error
        return module

    def _unloadable(self, error: Exception) -> InputError:
        if unknown := re.search(r"Unknown builtin op: (\w+::\w+)", str(error)):
            return InputError(
                self.path,
                f"it calls {unknown[1]}, which neither PyTorch {torch.__version__} nor "
                "torchvision defines",
                "save it with _save_for_lite_interpreter where that operator is defined, and "
                "name the .ptl directly in `models`.",
            )
        return InputError(
            self.path,
            f"PyTorch {torch.__version__} cannot load it: {cause_of(error)}",
            "export the model again with that version of PyTorch.",
        )


def read_source(path: Path) -> Source:
    """Reads a file that torch.jit.save wrote."""
    name = str(path)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(name, f"cannot read it: {error.strerror}", "check the path.") from error
    if not data.startswith(b"PK"):
        raise _not_an_archive(name, data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = {record_name(e.filename): e for e in archive.infolist() if not e.is_dir()}
            _check_records(name, set(entries))
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"wrong checksum in {record_name(damaged)}")
            extra_files = {
                record.removeprefix("extra/"): archive.read(entry)
                for record, entry in sorted(entries.items())
                if record.startswith("extra/")
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            name, f"the archive is truncated or corrupt ({error})", "copy or export it again."
        ) from error
    if any(b"torchvision" in code for code in _code(data)):
        import torchvision  # noqa: F401  # Defines its operators, and takes seconds to import.
    return Source(name, data, extra_files)


def _code(data: bytes) -> list[bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [archive.read(entry) for entry in archive.namelist() if entry.endswith(".py")]


def _not_an_archive(name: str, data: bytes) -> InputError:
    if not data:
        return InputError(name, "the file is empty", _SAVE_AS_TORCHSCRIPT)
    if data.startswith(b"version https://git-lfs"):
        return InputError(name, "this is a Git LFS pointer, not the model", "run `git lfs pull`.")
    if data[4:8] == b"PTMF":
        return InputError(name, "this is already a lite model (flatbuffer)", _USE_AS_IT_IS)
    if _LEGACY_CHECKPOINT_MAGIC in data[:32]:
        return _checkpoint(name)
    return InputError(name, "this is not a TorchScript model", _SAVE_AS_TORCHSCRIPT)


def _checkpoint(name: str) -> InputError:
    return InputError(
        name,
        "this is a torch.save checkpoint, such as a state_dict, and holds no TorchScript code",
        f"load the weights into the model in Python, then {_SAVE_AS_TORCHSCRIPT}",
    )


def _check_records(name: str, records: set[str]) -> None:
    if "bytecode.pkl" in records:
        raise InputError(name, "this is already a lite model (.ptl)", _USE_AS_IT_IS)
    if "data.pkl" not in records:
        raise InputError(name, "this zip archive is not a TorchScript model", _SAVE_AS_TORCHSCRIPT)
    if "constants.pkl" not in records:
        raise _checkpoint(name)
