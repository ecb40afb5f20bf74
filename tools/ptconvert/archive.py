"""Writes PyTorch's zip archives reproducibly."""

from __future__ import annotations

import io
import shutil
import struct
import zipfile
from collections.abc import Mapping
from typing import IO

_ALIGNMENT = 64  # PyTorch aligns records, so that tensors can be used where they lie.
_LOCAL_HEADER_BYTES = 30
_ZIP64_FIELD_BYTES = 20
_ZIP64_FROM_BYTES = 1 << 30
_PADDING_FIELD = struct.Struct("<2sH")
_UNIX = 3


def record_name(entry: str) -> str:
    """Gives a zip entry's name without the archive's top folder."""
    return entry.partition("/")[2]


def _varies_by_machine(record: str) -> bool:
    # Source ranges hold the absolute path of every Python file that the model came from, and the
    # serialization id is a hash that covers them. PyTorch's loaders need neither.
    is_source_range = record.startswith("code/") and record.endswith(".debug_pkl")
    return is_source_range or record == ".data/serialization_id"


def make_reproducible(archive: bytes) -> bytes:
    """Copies an archive without the records that depend on where it was made."""
    result = io.BytesIO()
    copy_reproducibly(io.BytesIO(archive), result)
    return result.getvalue()


def copy_reproducibly(
    archive: IO[bytes], result: IO[bytes], replaced: Mapping[str, bytes] | None = None
) -> None:
    """Does that between files, a piece at a time. `replaced` gives records new content."""
    with zipfile.ZipFile(archive) as source, zipfile.ZipFile(result, "w") as target:
        for entry in source.infolist():
            record = record_name(entry.filename)
            if _varies_by_machine(record):
                continue
            copy = zipfile.ZipInfo(f"archive/{record}")
            copy.create_system = _UNIX
            copy.compress_type = entry.compress_type
            is_large = entry.file_size >= _ZIP64_FROM_BYTES
            header_bytes = _LOCAL_HEADER_BYTES + len(copy.filename.encode()) + _PADDING_FIELD.size
            padding = -(result.tell() + header_bytes + is_large * _ZIP64_FIELD_BYTES) % _ALIGNMENT
            copy.extra = _PADDING_FIELD.pack(b"FB", padding) + bytes(padding)
            with source.open(entry) as old, target.open(copy, "w", force_zip64=is_large) as new:
                if replaced and record in replaced:
                    new.write(replaced[record])
                else:
                    shutil.copyfileobj(old, new, 1 << 20)
