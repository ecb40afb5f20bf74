"""Says what a file is, by its content. No other module tells formats apart."""

from __future__ import annotations

import re
import stat
from enum import Enum
from pathlib import Path

from ptmobile import binary
from ptmobile.errors import InputError
from ptmobile.models.archive import Archive
from ptmobile.models.refusals import EXPORT, ModelError, damaged, reported_as

_HEAD_BYTES = 512


class Kind(Enum):
    """Each value is what messages call such a file."""

    LITE = "a lite model (.ptl)"
    FLATBUFFER = "a lite model (flatbuffer)"
    TORCHSCRIPT = "a torch.jit.save archive"
    EXPORTED = "a torch.export (.pt2) archive"
    CHECKPOINT = "a torch.save checkpoint, such as a state_dict"
    PICKLE = "a pickle, such as a state_dict checkpoint in torch.save's old format"
    SAFETENSORS = "a safetensors file"
    PACKAGE = "a torch.package archive"
    OLD_TORCHSCRIPT = "a TorchScript archive from PyTorch 1.2 or earlier"
    LITERT = "a TensorFlow Lite (LiteRT) model"
    EXECUTORCH = "an ExecuTorch program"
    ORT = "an ONNX Runtime model"
    ONNX = "an ONNX model"
    GGUF = "a GGUF model"
    HDF5 = "an HDF5 (Keras) file"
    COMPILED = "compiled code, not a PyTorch model"
    APP = "an app or an Android library, not a PyTorch model"
    ZIPPED_MODEL = "a zip archive that holds a model"
    REZIPPED = "a zip whose records are not all directly in one top folder"
    ZIP = "a zip archive, but not a PyTorch model"
    COMPRESSED = "a compressed file or a tar archive"
    LFS_POINTER = "a Git LFS pointer, not the file itself"
    WEB_PAGE = "a web page, not a model"
    OPERATOR_LIST = "an operator list, not a model"
    TEXT = "not a PyTorch model, but text"
    EMPTY = "empty"
    STUMP = "truncated or damaged: it has only a few bytes"
    UNKNOWN = "not a PyTorch model"


# The first pattern that matches a file's first bytes decides.
_STARTS = {
    Kind.EMPTY: rb"\Z",
    Kind.FLATBUFFER: rb"....PTMF",
    Kind.ZIP: rb"PK\x03\x04|PK\x05\x06",
    Kind.LFS_POINTER: rb"(\xef\xbb\xbf)?version https://git-lfs",
    Kind.LITERT: rb"....TFL3",
    Kind.EXECUTORCH: rb"....ET\d\d",
    Kind.ORT: rb"....ORTM",
    Kind.GGUF: rb"GGUF",
    Kind.HDF5: rb"\x89HDF",
    # ONNX has no magic number. It starts with its IR version, then another field of ModelProto.
    Kind.ONNX: rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]",
    Kind.SAFETENSORS: rb'....\0\0\0\0\{\s*"',
    Kind.PICKLE: rb"\x80[\x02-\x05]",
    Kind.COMPRESSED: rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar",
    Kind.WEB_PAGE: rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)",
    Kind.OPERATOR_LIST: rb"[^\0-\x08\x0e-\x19]*(\w::\w|operators:)",
    # Text has no control characters, unless it is UTF-16 or UTF-32.
    Kind.TEXT: rb"(?!PK?\Z)[^\0-\x08\x0e-\x19]+\Z|\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0?([\t-~]\0){4}",
    Kind.STUMP: rb".{1,7}\Z",
}
# Likewise for a zip that has one of these records in its top folder, and then for its paths.
_RECORDS = {
    "bytecode.pkl": Kind.LITE,
    "constants.pkl": Kind.TORCHSCRIPT,
    ".data/extern_modules": Kind.PACKAGE,
    "model.json": Kind.OLD_TORCHSCRIPT,
    "data.pkl": Kind.CHECKPOINT,
}
_PATHS = {
    Kind.EXPORTED: r"(^|/)(archive_format|serialized_exported_program\.json)$",
    Kind.REZIPPED: r"(^|/)data\.pkl$",
    Kind.APP: r"(\.so|AndroidManifest\.xml)$|\.framework/",
    Kind.ZIPPED_MODEL: r"\.(ptl|pt2?|ff)$",
}
_FIXES = {
    (Kind.EXPORTED,): 'Convert it with pt_mobile_model(name = "{name}", src = "{src}"), and name '
    '":{name}" in `models`.',
    (Kind.CHECKPOINT, Kind.PICKLE, Kind.SAFETENSORS): "It holds weights, but no code to run. Load "
    "it into its model in Python, then export that with {export}.",
    (Kind.ZIPPED_MODEL, Kind.COMPRESSED): "Unpack it, and name the model inside.",
    (Kind.REZIPPED,): "Use the file as PyTorch wrote it, without zipping it again.",
    (Kind.LFS_POINTER,): "Run `git lfs install && git lfs pull`.",
    (Kind.WEB_PAGE,): "Download the raw file instead.",
    (Kind.OPERATOR_LIST,): "Name it in `op_lists`.",
    (Kind.EMPTY, Kind.STUMP): "Copy, download or export it again.",
}


def kind_of(path: Path, name: str | None = None) -> Kind:
    """Raises InputError, about `name`, if the path is no readable file or is a damaged zip."""
    with reported_as(name or str(path)):
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise ModelError("is a directory", "Name the model file itself, and do not unzip it.")
        if not stat.S_ISREG(mode):
            raise ModelError("is a pipe or a device", "Save the model to a file, and name that.")
        with path.open("rb") as stream:
            kind = kind_of_start(stream.read(_HEAD_BYTES))
            return _kind_of_zip(Archive(stream)) if kind is Kind.ZIP else kind


def kind_of_start(data: bytes) -> Kind:
    """Judges by the first bytes alone, so that every zip is `Kind.ZIP`."""
    if binary.is_compiled(data):
        return Kind.COMPILED
    head = data[:_HEAD_BYTES]
    return next((k for k, p in _STARTS.items() if re.match(p, head, re.DOTALL)), Kind.UNKNOWN)


def _kind_of_zip(archive: Archive) -> Kind:
    kind = next((kind for record, kind in _RECORDS.items() if record in archive.records), None)
    if kind is Kind.CHECKPOINT and any(record.startswith("code/") for record in archive.records):
        raise damaged("it has source code, but neither bytecode.pkl nor constants.pkl")
    paths = "\n".join(archive.paths)
    return kind or next((k for k, p in _PATHS.items() if re.search(p, paths, re.M)), Kind.ZIP)


def not_a_model(kind: Kind, name: str, export: str = EXPORT) -> InputError:
    """The refusal of a file that no runtime loads. `export` is how to write the right one."""
    fixes = (fix for kinds, fix in _FIXES.items() if kind in kinds)
    fix = next(fixes, "Export the original PyTorch model with {export}.")
    fix = fix.format(name=f"{Path(name).stem}_mobile", src=Path(name).name, export=export)
    return InputError(name, f"is {kind.value}", fix)
