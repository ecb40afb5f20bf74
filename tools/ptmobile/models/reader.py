"""Opens a model and recognises its format by content."""

from __future__ import annotations

import stat
from pathlib import Path

from ptmobile.errors import InputError
from ptmobile.models.flatbuffer_model import read_flatbuffer_model
from ptmobile.models.foreign import HEAD_BYTES, explain_file
from ptmobile.models.info import ModelInfo
from ptmobile.models.refusals import ModelError
from ptmobile.models.zip_model import read_zip_model


def read_model(path: Path, name: str | None = None) -> ModelInfo:
    """Reads the model at `path`, which messages call `name`. Raises InputError."""
    file = name or str(path)
    try:
        return _read(path)
    except ModelError as error:
        raise InputError(file, error.cause, error.fix) from None
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(file, "does not exist", "Check the path.") from None
    except OSError as error:
        cause = f"cannot be read: {error.strerror}"
        raise InputError(file, cause, "Check the path and its permissions.") from None


def _read(path: Path) -> ModelInfo:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ModelError("is a directory", "Name the model file itself, and do not unzip it.")
    if not stat.S_ISREG(status.st_mode):
        raise ModelError("is a pipe or a device", "Save the model to a file, and name that.")
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
        if head[4:8] == b"PTMF":
            return read_flatbuffer_model(stream, status.st_size)
        if head.startswith((b"PK\3\4", b"PK\5\6")):
            return read_zip_model(stream)
    raise explain_file(head)
