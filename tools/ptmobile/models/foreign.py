"""Says what a file is, when it is not a model that the runtime reads."""

from __future__ import annotations

import re

from ptmobile.catalog.names import quoted
from ptmobile.models.archive import Archive
from ptmobile.models.refusals import EXPORT, ModelError, checkpoint, damaged, other_format

HEAD_BYTES = 512

_OTHER_FORMATS = {
    rb"....TFL3": "a TensorFlow Lite (LiteRT) model",
    rb"....ET\d\d": "an ExecuTorch program",
    rb"....ORTM": "an ONNX Runtime model",
    rb"GGUF": "a GGUF model",
    rb"\x89HDF": "an HDF5 (Keras) file",
    # ONNX has no magic number. It starts with its IR version, then another field of ModelProto.
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": "an ONNX model",
}
_COMPRESSED = rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|.{257}ustar"
_UNPACK = "Unpack it, and name the model inside."
_NAME_A_MODEL = f"Name a file written by {EXPORT}."


def explain_file(head: bytes) -> ModelError:
    """Judges a file that is neither a zip nor a PyTorch flatbuffer by its first bytes."""

    def starts(pattern: bytes) -> bool:
        return re.match(pattern, head, re.DOTALL) is not None

    if not head:
        return ModelError("is empty", "Check the step that exports or downloads it.")
    if starts(rb"(\xef\xbb\xbf)?version https://git-lfs"):
        return ModelError(
            "is a Git LFS pointer, not the model itself", "Run `git lfs install && git lfs pull`."
        )
    for pattern, what in _OTHER_FORMATS.items():
        if starts(pattern):
            return other_format(what)
    if starts(rb'....\0\0\0\0\{\s*"'):
        return checkpoint("a safetensors file")
    if starts(rb"\x80[\x02-\x05]"):
        return checkpoint("a pickle, such as a state_dict checkpoint in torch.save's old format")
    if starts(_COMPRESSED):
        return ModelError("is a compressed file or a tar archive", _UNPACK)
    if starts(rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml)"):
        return ModelError("is a web page, not a model", "Download the raw file instead.")
    if len(head) < 8:
        return damaged(f"it has only {len(head)} bytes")
    if re.search(rb"aten::|operators:", head):
        return ModelError("is an operator list, not a model", "Name it in `op_lists`.")
    return ModelError(f"is not a PyTorch model: it starts with {head[:8]!r}", _NAME_A_MODEL)


def explain_archive(archive: Archive) -> ModelError:
    """Judges a zip with no TorchScript in it by the names of its entries."""
    names = {path.rpartition("/")[2] for path in archive.paths}
    if names & {"archive_format", "serialized_exported_program.json"}:
        return other_format("a torch.export (.pt2) archive")
    if ".data/extern_modules" in archive.records:
        return other_format("a torch.package archive")
    if "model.json" in archive.records:
        return other_format("a TorchScript archive from PyTorch 1.2 or earlier")
    if any(record.startswith("code/") for record in archive.records):
        return damaged("it has source code, but neither bytecode.pkl nor constants.pkl")
    if "data.pkl" in archive.records:
        return checkpoint("a torch.save checkpoint, such as a state_dict")
    if "data.pkl" in names:
        return ModelError(
            "is a zip whose records are not all directly in one top folder",
            "Use the file as PyTorch wrote it, without zipping it again.",
        )
    for path in archive.paths:
        if path.endswith((".ptl", ".pt", ".ff")):
            return ModelError(f"is a zip archive that holds {quoted(path)}", _UNPACK)
    return ModelError("is a zip archive, but not a PyTorch model", _NAME_A_MODEL)
