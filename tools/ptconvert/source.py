"""Opens the TorchScript file to convert, and refuses everything else."""

from __future__ import annotations

import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import torch

from ptconvert.archive import record_name
from ptconvert.failure import cause_of
from ptmobile.errors import InputError
from ptmobile.models import Kind, kind_of, not_a_model

_USE_AS_IT_IS = "name it directly in `models`, or set `src` to the file that torch.jit.save wrote."
_DESKTOP_ONLY = re.compile(rb"ops\.(prim\.\w*(MKLDNN|mkldnn)|mkldnn)|torch\.to_mkldnn\(")


@dataclass(frozen=True)
class Source:
    """A TorchScript archive whose checksums are right."""

    path: str
    file: Path
    extra_files: dict[str, bytes]

    def load(self) -> torch.jit.ScriptModule:
        """Gives a new copy of the model, on the CPU."""
        try:
            module: torch.jit.ScriptModule = torch.jit.load(self.file, "cpu")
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
    kind = kind_of(path)
    if kind in (Kind.LITE, Kind.FLATBUFFER):
        raise InputError(name, f"this is already {kind.value}", _USE_AS_IT_IS)
    if kind is not Kind.TORCHSCRIPT:
        raise not_a_model(kind, name, 'torch.jit.script(model).save("model.pt")')
    try:
        with zipfile.ZipFile(path) as archive:
            entries = {record_name(e.filename): e for e in archive.infolist() if not e.is_dir()}
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"wrong checksum in {record_name(damaged)}")
            extra_files = {
                record.removeprefix("extra/"): archive.read(entry)
                for record, entry in sorted(entries.items())
                if record.startswith("extra/")
            }
            code = b"".join(archive.read(e) for r, e in entries.items() if _is_code(r))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(
            name, f"the archive is truncated or corrupt ({error})", "copy or export it again."
        ) from error
    if _DESKTOP_ONLY.search(code):
        raise InputError(
            name,
            "it holds MKL-DNN layers, as torch.jit.optimize_for_inference makes, and those run "
            "only on a desktop",
            "save the scripted or traced model without that step.",
        )
    if b"torchvision" in code:
        import torchvision  # noqa: F401  # Defines its operators, and takes seconds to import.
    return Source(name, path, extra_files)


def _is_code(record: str) -> bool:
    return record.startswith("code/") and record.endswith(".py")
