"""Reads a zip model: lite bytecode, or TorchScript source alone."""

from __future__ import annotations

from typing import BinaryIO

from ptmobile.models.archive import Archive
from ptmobile.models.bytecode import read_bytecode
from ptmobile.models.facts import Facts, check_operator_version
from ptmobile.models.info import ModelInfo
from ptmobile.models.pickles import Global, Node
from ptmobile.models.refusals import ModelError, damaged
from ptmobile.models.source import read_source
from ptmobile.models.stored_values import read_values


def read_zip_model(stream: BinaryIO) -> ModelInfo:
    archive = Archive(stream)
    has_bytecode = "bytecode.pkl" in archive.records
    archive.check_layout()
    operator_version = _operator_version(archive)
    if "byteorder" in archive.records and archive.read("byteorder") == b"big":
        raise ModelError(
            "was saved on a big-endian machine, so the runtime would misread its tensors",
            "Export the model again on x86-64 or ARM.",
        )

    facts = Facts()
    bytecode_version = None
    if has_bytecode:
        # From version 5 on, the bytecode shares its tensors with the source's constants.
        has_own_tensors = any("bytecode/" in record for record in archive.records)
        folder = "bytecode" if has_own_tensors else "constants"
        tables = read_values(archive, "bytecode", folder, facts, lite=True)
        bytecode_version = read_bytecode(tables, facts)
    else:
        read_source(archive, facts)
    if "constants.pkl" in archive.records:
        read_values(archive, "constants", "constants", facts, lite=False)
    match read_values(archive, "data", "data", facts, lite=has_bytecode):
        case Node("object", [Global(top_class), *_]):
            return facts.finish(
                "zip" if has_bytecode else "torchscript",
                bytecode_version,
                operator_version,
                top_class,
            )
    raise damaged("data.pkl does not hold a module")


def _operator_version(archive: Archive) -> int:
    text = archive.read(
        ".data/version" if ".data/version" in archive.records else "version"
    ).strip()
    if not text.isdigit() or len(text) > 18 or int(text) == 0:
        raise damaged("its version record is not a version number")
    check_operator_version(int(text))
    return int(text)
