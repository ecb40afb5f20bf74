"""Finds the fixtures, and makes altered copies and small files of each format."""

import io
import struct
import zipfile
from pathlib import Path

import flatbuffers
import pytest

from ptmobile.errors import InputError
from ptmobile.models import read_model

FIXTURES = Path(__file__).parent / "fixtures"


def fixture(name):
    return (FIXTURES / name).read_bytes()


def records(name):
    with zipfile.ZipFile(FIXTURES / name) as archive:
        return {path.partition("/")[2]: archive.read(path) for path in archive.namelist()}


def zipped(contents, folder="model/", compression=zipfile.ZIP_STORED):
    """Records whose content is None are left out."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression, compresslevel=1) as archive:
        for record, data in contents.items():
            if data is not None:
                archive.writestr(folder + record, data)
    return buffer.getvalue()


def with_record(record, data, name="methods.ptl"):
    return zipped(records(name) | {record: data}, compression=zipfile.ZIP_DEFLATED)


def edited(name, record, old, new):
    data = records(name)[record]
    assert old in data
    return with_record(record, data.replace(old, new), name)


def text(value):
    """A string as a pickle holds it."""
    return b"X" + struct.pack("<I", len(value)) + value.encode()


def code_table(**rows):
    """The tables of a function in `bytecode.pkl`."""
    return tuple(
        (dict.fromkeys(("instructions", "operators", "constants", "types"), ()) | rows).items()
    )


def flatbuffer_of_tuples(members, bytecode_version=9, operator_version=1, repeat=1):
    """A module whose value 0 is None, and whose next values are tuples of the given indices."""
    builder = flatbuffers.Builder()

    def table(*fields):
        builder.StartObject(11)
        for kind, slot, value in fields:
            getattr(builder, f"Prepend{kind}Slot")(slot, value, 0)
        return builder.EndObject()

    def vector(kind, items):
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            getattr(builder, f"Prepend{kind}")(item)
        return builder.EndVector()

    offset = "UOffsetTRelative"
    none = table()
    tuples = [table((offset, 0, vector("Uint32", indices))) for indices in members]
    values = [table(("Uint8", 0, 8), (offset, 1, value)) for value in tuples]
    module = table(
        (offset, 4, vector(offset, [none, *values * repeat])),
        ("Uint32", 0, bytecode_version),
        ("Uint32", 10, operator_version),
    )
    builder.Finish(module, b"PTMF")
    return bytes(builder.Output())


def read_bytes(folder, data):
    path = folder / "model.bin"
    path.write_bytes(data)
    return read_model(path, "app/model.ptl")


def refusal(folder, data):
    """The message, after checking that it has the file, a cause and a fix on two lines."""
    with pytest.raises(InputError) as raised:
        read_bytes(folder, data)
    cause, fix = str(raised.value).split("\n")
    assert cause.startswith("app/model.ptl: ")
    assert fix.startswith("  Fix: ")
    return str(raised.value)
