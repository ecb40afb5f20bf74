"""Reads what a saved model needs from the runtime, without PyTorch and without running it."""

from __future__ import annotations

from pathlib import Path

from ptmobile.models.info import ModelInfo
from ptmobile.models.kinds import Kind, kind_of, kind_of_start, not_a_model
from ptmobile.models.refusals import reported_as
from ptmobile.models.zip_model import read_zip_model

__all__ = ["Kind", "ModelInfo", "kind_of", "kind_of_start", "not_a_model", "read_model"]


def read_model(path: Path, name: str | None = None) -> ModelInfo:
    """Reads the model at `path`, which messages call `name`. Raises InputError."""
    name = name or str(path)
    kind = kind_of(path, name)
    with reported_as(name), path.open("rb") as stream:
        if kind in (Kind.LITE, Kind.TORCHSCRIPT):
            return read_zip_model(stream)
        if kind is Kind.FLATBUFFER:
            # The converter's Python need not have the `flatbuffers` package.
            from ptmobile.models.flatbuffer_model import read_flatbuffer_model

            return read_flatbuffer_model(stream)
    raise not_a_model(kind, name)
